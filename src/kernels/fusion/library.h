// Which of the engines' functions can be fused.
#pragma once

#include <string_view>

#include "kernels/core/dtype.h"

namespace hekla::kernels::fusion {

// Whether the function is short, reports no fault, and asks nothing of elementwise.glsl.
bool is_fusable(std::string_view file, std::string_view function, DType common);
// Whether the reduce engine's functions in this file report no fault, and set every result without
// reading it.
bool is_fusable_reduction(std::string_view file);

}  // namespace hekla::kernels::fusion
