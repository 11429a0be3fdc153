// Optimiser steps that read and write every tensor once.
#pragma once

#include <array>

#include "kernels/foreach/table.h"

namespace hekla::kernels {

// A function of optimisers.glsl, with its constants.
struct UpdateRule {
  const char* name;
  std::array<double, 5> constants;
  bool is_decay_decoupled = false;

  // Its state is a momentum, or nothing.
  static UpdateRule sgd(double momentum, double dampening, bool nesterov, bool is_first_step);
  // Its state is the sum of squares.
  static UpdateRule adagrad(double rate_decay, double epsilon);
  // Its states are the two averages and, for AMSGrad, the largest second one.
  static UpdateRule adam(double beta1, double beta2, double epsilon, bool is_decay_decoupled);
};

// The ranges each hold one float32, or are empty.
struct StepSettings {
  double rate = 0;
  gpu::Range device_rate;     // Takes the place of `rate`.
  gpu::Range gradient_scale;  // The gradients are divided by it, in memory too.
  gpu::Range skip;            // Where it is 1, nothing changes.
  double weight_decay = 0;
  bool maximize = false;
};

// The columns are the parameters, the gradients, `states` more, and for Adam and Adagrad a float32
// count of steps.
void optimise_rows(const Table& table, const UpdateRule& rule, int states,
                   const StepSettings& settings);

}  // namespace hekla::kernels
