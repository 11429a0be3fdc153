// The functions of routines.glsl, and how they are copied into a kernel.
#pragma once

#include <span>
#include <string>
#include <unordered_set>

#include "gpu/compiler/spirv.h"

namespace hekla::gpu {

// The whole text of routines.glsl.
std::string float64_routine_source();

class RoutineLinker {
 public:
  // Keeps `types` in step with what it adds to `kernel`.
  RoutineLinker(spirv::Module& kernel, spirv::Types& types);

  // Appends the routine soft_<name> with those types to the kernel's functions, with all that it
  // needs, unless it is there already. Returns its id, or zero if there is no such routine.
  spirv::Id link(const std::string& name, spirv::Id result, std::span<const spirv::Id> parameters);

 private:
  // These take ids of the routines' module, and give the kernel's.
  spirv::Id import(spirv::Id id);
  spirv::Instruction import(spirv::Instruction instruction);

  spirv::Module& kernel_;
  spirv::Types& types_;
  spirv::Id first_id_;
  std::unordered_set<spirv::Id> imported_;
};

}  // namespace hekla::gpu
