// Batch, group, layer, RMS and weight normalisation, as functions of the reduce engine.
//
// Operands may have any float dtypes and strides. What is optional and absent is not computed, or
// changes nothing: a weight or variance of one, a bias or mean of zero.
#pragma once

#include "kernels/reduce/reduce.h"

namespace hekla::kernels {

// A weight and a bias, or their gradients.
struct Affine {
  OptionalView weight;
  OptionalView bias;
};

struct Moments {
  OptionalView mean;
  OptionalView variance;
};

// What a forward pass saves for the backward one. `scale` is 1 / sqrt(variance + epsilon).
struct Statistics {
  OptionalView mean;
  OptionalView scale;
};

struct Gradients {
  OptionalView input;
  Affine affine;
};

// Channels are dimension 1, and the other operands have a value for each.
void batch_norm_training(const OptionalView& output, const Statistics& saved,
                         const Moments& running, const View& input, const Affine& affine,
                         double momentum, double epsilon);
void batch_norm_inference(const View& output, const View& input, const Affine& affine,
                          const Moments& running, double epsilon);
void batch_norm_training_backward(const Gradients& gradients, const View& output_gradient,
                                  const View& input, const OptionalView& weight,
                                  const Statistics& saved);
void batch_norm_inference_backward(const Gradients& gradients, const View& output_gradient,
                                   const View& input, const OptionalView& weight,
                                   const Moments& running, double epsilon);

// The input's gradient where other inputs shared its statistics. `totals` are the mean over those
// inputs of the weight's and the bias's gradients, each times the weight.
void batch_norm_shared_backward(const View& input_gradient, const View& output_gradient,
                                const View& input, const OptionalView& weight,
                                const Statistics& saved, const Affine& totals);

// Channels are dimension 1. Statistics have the shape [batch, groups].
void group_norm(const View& output, const Statistics& saved, const View& input,
                const Affine& affine, double epsilon);
void group_norm_backward(const Gradients& gradients, const View& output_gradient, const View& input,
                         const OptionalView& weight, const Statistics& saved);

// Over the dimensions from `first_dim` on. Statistics keep those dimensions, with size 1. Without a
// mean among them this is RMS normalisation.
void layer_norm(const View& output, const Statistics& saved, const View& input, int first_dim,
                const Affine& affine, double epsilon);
void layer_norm_backward(const Gradients& gradients, const View& output_gradient, const View& input,
                         int first_dim, const OptionalView& weight, const Statistics& saved);

// Scales each slice along `dim` to the norm that `weight` gives it.
void weight_norm(const View& output, const View& norms, const View& input, int dim,
                 const View& weight);
void weight_norm_backward(const Gradients& gradients, const View& output_gradient,
                          const View& input, int dim, const View& weight, const View& norms);

}  // namespace hekla::kernels
