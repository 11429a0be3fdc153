// Which routine stands for each SPIR-V instruction on doubles.
#pragma once

#include <optional>
#include <string>

#include "gpu/compiler/spirv.h"

namespace hekla::gpu {

struct Float64Operation {
  std::string routine;    // Its name in routines.glsl, after "soft_".
  size_t first_argument;  // The operands from here on are the routine's arguments.
};

// An OpExtInst must be one of GLSL.std.450.
std::optional<Float64Operation> find_float64_operation(const spirv::Instruction& instruction);

// Whether the instruction does the same to a double as to an integer with its bits.
bool only_moves_bits(spirv::Op op);

}  // namespace hekla::gpu
