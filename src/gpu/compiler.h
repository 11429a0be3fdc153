// GLSL to SPIR-V, by glslang.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hekla::gpu {

// What becomes of functions that `main` does not reach.
enum class Uncalled : uint8_t { Drop, Keep };

// Raises with the compiler's log; `title` says which kernel that is.
std::vector<uint32_t> compile_glsl(const std::string& source, const std::string& title,
                                   Uncalled uncalled = Uncalled::Drop);

// A request that arithmetic of one width follow IEEE 754. The kinds are SPIR-V's execution modes.
struct FloatMode {
  enum Kind : uint16_t { kKeepSubnormals = 4459, kKeepSpecials = 4461, kRoundToEven = 4462 };
  Kind kind;
  uint32_t bits;
};

// GLSL cannot ask for one mode at several widths, so the modes are added to the SPIR-V.
void add_float_modes(std::vector<uint32_t>& spirv, const std::vector<FloatMode>& modes);

// Makes the driver compute every sum and product as it is written. Mesa would turn (a + b) - a into
// b, and fma(a, b, fma(a, c, d)) into fma(a, b + c, d).
void forbid_regrouping(std::vector<uint32_t>& words);

std::string compiler_version();
bool compiler_has_matrices();
bool compiler_has_bfloat16();

}  // namespace hekla::gpu
