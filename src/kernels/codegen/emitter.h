// Arranges a graph's effects into slots and passes, and writes the kernel on its setting.
#pragma once

#include <string>

#include "kernels/codegen/expressions.h"
#include "kernels/codegen/graph.h"
#include "kernels/codegen/vectorisation.h"

namespace hekla::kernels::codegen {

struct Emitted {
  std::string text;
  Words words;
  // For Setting::Passes: the sweeps over each slice, how many of those reduce, and the fields of
  // all their states.
  int passes = 0;
  int reducing_passes = 0;
  int state_fields = 0;
};

Emitted emit(const Graph& graph, const Vectorisation& vectors);

}  // namespace hekla::kernels::codegen
