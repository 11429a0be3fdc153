#include "kernels/window/pad.h"

#include <algorithm>
#include <cstdlib>

namespace hekla::kernels {

void pad(Pass pass, const WindowOperands& operands, Border border, const Dims& before) {
  if (operands.target.empty()) return;
  int64_t largest = 0;
  for (int axis = 0; axis < operands.axes(); ++axis) {
    const int64_t sizes = operands.target.sizes[2 + axis] + operands.source.sizes[2 + axis];
    largest = std::max(largest, sizes + std::abs(before[axis]));
  }
  WindowLaunch window("kernels/window/padding.glsl",
                      pass == Pass::Forward ? Combine::Copy : Combine::Sum, pass, operands,
                      largest);
  window.launch().define("REFLECTS", border == Border::Reflect);
  window.push(before).dispatch(1);
}

}  // namespace hekla::kernels
