// Softmax and its relatives along one dimension.
#pragma once

#include "kernels/view.h"

namespace hekla::kernels {

enum class Softmax : uint8_t {
  Plain,
  Log,
  Safe,  // Like Plain, but a slice that is all -inf gives zeros.
};

void softmax(Softmax kind, const View& output, const View& input, int dim);
void softmax_backward(Softmax kind, const View& input_gradient, const View& output_gradient,
                      const View& output, int dim);

}  // namespace hekla::kernels
