// float64 for devices that have none: a kernel's doubles become integers that hold their bits, and
// each instruction on them becomes a call of a routine in routines.glsl.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hekla::gpu {

// Leaves a kernel without doubles as it is. Raises for a use of doubles that has no routine;
// `title` says which kernel that is.
void lower_float64(std::vector<uint32_t>& spirv, const std::string& title);

// Changes whenever lower_float64 would give other code.
std::string float64_lowering_version();

}  // namespace hekla::gpu
