// One layer of an LSTM, a GRU or a plain RNN, in one or both directions, as one node of autograd.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "kernels/rnn/steps.h"

namespace hekla::aten {

struct LayerResult {
  at::Tensor sequence;
  std::vector<at::Tensor> states;
};

// `input` is packed, and `batch_sizes` is on the host. `states` holds the hidden state and, for an
// LSTM, the cell's, each (direction, sample, unit). `weights` are in the order of torch.lstm's. The
// caller has checked all shapes, and that no tensor is empty.
LayerResult recurrent_layer(kernels::CellKind cell, const at::Tensor& input,
                            const at::Tensor& batch_sizes, at::TensorList states,
                            at::TensorList weights);

}  // namespace hekla::aten
