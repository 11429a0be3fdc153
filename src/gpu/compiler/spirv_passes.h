// Small rewrites of a kernel, for what GLSL cannot say.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gpu/compiler/spirv.h"

namespace hekla::gpu {

// A request that arithmetic of one width follow IEEE 754. The kinds are SPIR-V's execution modes.
struct FloatMode {
  enum Kind : uint16_t { kKeepSubnormals = 4459, kKeepSpecials = 4461, kRoundToEven = 4462 };
  Kind kind;
  uint32_t bits;
};

void add_float_modes(spirv::Module& module, const std::vector<FloatMode>& modes);

// Marks make a driver compute each sum and product as it is written. Without them Mesa would turn
// (a + b) - a into b, and fma(a, b, fma(a, c, d)) into fma(a, b + c, d).
void mark_arithmetic(spirv::Module& module);
void unmark_arithmetic(spirv::Module& module);

// Shuffles each 64-bit number as two words, since Metal shuffles nothing wider.
void narrow_shuffles(spirv::Module& module);

// Asks for loops to stay as they are, which keeps a kernel small.
void keep_loops_rolled(spirv::Module& module);

// For tools that read saved modules.
void add_title(spirv::Module& module, const std::string& title);

bool computes_with_doubles(const spirv::Module& module);

}  // namespace hekla::gpu
