#include "gpu/compiler/float64/loops.h"

#include <algorithm>
#include <unordered_set>

namespace hekla::gpu {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Op;

// A value of OpLoopMerge's control. Higher ones take parameters, and are left alone.
constexpr uint32_t kDontUnroll = 2;

}  // namespace

void keep_loops_rolled(spirv::Module& kernel, Id first_routine) {
  std::unordered_set<Id> callers;
  const auto leads_to_routine = [&](const Instruction& each) {
    return each.op == Op::FunctionCall &&
           (each.operands[2] >= first_routine || callers.contains(each.operands[2]));
  };
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (const spirv::Instructions& function : kernel.functions) {
      if (std::ranges::any_of(function, leads_to_routine)) {
        has_grown |= callers.insert(function[0].operands[1]).second;
      }
    }
  }

  for (spirv::Instructions& function : kernel.functions) {
    for (auto loop = function.begin(); loop != function.end(); ++loop) {
      if (loop->op != Op::LoopMerge || loop->operands[2] >= kDontUnroll) continue;
      // glslang puts a loop's blocks between its header and its merge block.
      const auto end = std::find(loop, function.end(), Instruction{Op::Label, {loop->operands[0]}});
      if (std::any_of(loop, end, leads_to_routine)) loop->operands[2] = kDontUnroll;
    }
  }
}

}  // namespace hekla::gpu
