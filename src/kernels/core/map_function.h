#pragma once

namespace hekla::kernels {

// The function `map_<name>` of a GLSL file. Both strings are literals.
struct MapFunction {
  const char* file;
  const char* name;
};

}  // namespace hekla::kernels
