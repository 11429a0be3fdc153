// The engines' functions, as fused kernels use them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "kernels/fusion/trace.h"

namespace hekla::kernels::fusion {

// Whether the function is short, reports no fault, and asks nothing of elementwise.glsl.
bool is_fusable(std::string_view file, std::string_view function, DType common);
// Whether the reduce engine's functions in this file report no fault, and set every result without
// reading it.
bool is_fusable_reduction(std::string_view file);

// GLSL that defines the functions of these maps. It may come after any other code.
std::string define_functions(std::span<const Operation* const> maps);
// The name that it gives to one.
std::string function_name(const Operation& map);

}  // namespace hekla::kernels::fusion
