#include "kernels/reduce/softmax.h"

#include <array>

#include "kernels/reduce/reduce.h"

namespace hekla::kernels {

void softmax(Softmax kind, const View& output, const View& input, int dim) {
  static constexpr std::array kNames{"SOFTMAX", "LOG_SOFTMAX", "SAFE_SOFTMAX"};
  Reduce({.file = "kernels/reduce/functions/softmax.glsl",
          .name = kNames[static_cast<size_t>(kind)],
          .fields = 2,
          .has_neutral = true},
         value_type(output.dtype), input, Axes::only(dim))
      .output(output)
      .run();
}

void softmax_backward(Softmax kind, const View& input_gradient, const View& output_gradient,
                      const View& output, int dim) {
  const bool is_log = kind == Softmax::Log;
  Reduce reduce({.file = "kernels/reduce/functions/softmax_backward.glsl",
                 .name = is_log ? "LOG_SOFTMAX" : "SOFTMAX",
                 .has_neutral = true},
                value_type(output.dtype), output_gradient, Axes::only(dim));
  is_log ? reduce.late_input(output) : reduce.input(output);
  reduce.output(input_gradient).run();
}

void check_probabilities(const View& output, const View& weights, const OptionalView& divisors,
                         int dim) {
  Reduce({"kernels/reduce/functions/probabilities.glsl", "PROBABILITIES", 2}, output.dtype, weights,
         Axes::only(dim))
      .late_input(divisors)
      .output(output)
      .run();
}

}  // namespace hekla::kernels
