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

// Unrolls the loops that ask for it and whose counts are known, by SPIRV-Tools.
void unroll_loops(std::vector<uint32_t>& spirv, const std::string& title);

std::string compiler_version();
bool compiler_has_matrices();
bool compiler_has_bfloat16();

}  // namespace hekla::gpu
