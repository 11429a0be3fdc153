// The elementwise engine's functions, as generated kernels use them.
#pragma once

#include <string>
#include <string_view>

#include "kernels/codegen/graph.h"

namespace hekla::kernels::codegen {

// For the functions that name no dtype. As in eager kernels, they are only as precise as the
// kernel's results need.
DType library_dtype(const Graph& graph);

// GLSL that defines the functions that the graph calls. It may come after any other code.
std::string define_functions(const Graph& graph);
// The name that it gives to one.
std::string function_name(const Graph& graph, std::string_view function, DType dtype);

}  // namespace hekla::kernels::codegen
