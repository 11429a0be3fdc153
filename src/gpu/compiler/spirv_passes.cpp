#include "gpu/compiler/spirv_passes.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace hekla::gpu {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Op;

constexpr uint32_t kNoContraction = 42;

// Calls `visit` with the type and the id of each result that is rounded.
void for_each_rounding(const spirv::Module& module, const auto& visit) {
  constexpr uint32_t kFma = 50;
  const Id standard = module.standard_functions();
  for (const spirv::Instructions& function : module.functions) {
    for (const auto& [op, operands] : function) {
      const bool is_fma = op == Op::ExtInst && operands[2] == standard && operands[3] == kFma;
      if (is_fma || op == Op::FAdd || op == Op::FSub || op == Op::FMul || op == Op::FDiv ||
          op == Op::VectorTimesScalar) {
        visit(operands[0], operands[1]);
      }
    }
  }
}

// Where the execution modes end and the debugging information begins.
auto end_of_modes(spirv::Module& module) {
  const auto is_mode = [](const Instruction& each) { return each.op == Op::ExecutionMode; };
  return std::find_if(module.preamble.rbegin(), module.preamble.rend(), is_mode).base();
}

}  // namespace

void add_float_modes(spirv::Module& module, const std::vector<FloatMode>& modes) {
  constexpr uint32_t kModeToCapability = 5;
  const Id function =
      std::ranges::find(module.preamble, Op::EntryPoint, &Instruction::op)->operands[1];
  for (const FloatMode& mode : modes) {
    module.preamble.insert(end_of_modes(module),
                           {Op::ExecutionMode, {function, mode.kind, mode.bits}});
    module.preamble.insert(module.preamble.begin(),
                           {Op::Capability, {mode.kind + kModeToCapability}});
  }
}

void mark_arithmetic(spirv::Module& module) {
  unmark_arithmetic(module);
  for_each_rounding(module, [&](Id /*type*/, Id result) {
    module.preamble.push_back({Op::Decorate, {result, kNoContraction}});
  });
}

void unmark_arithmetic(spirv::Module& module) {
  std::erase_if(module.preamble, [](const Instruction& each) {
    return each.op == Op::Decorate && each.operands[1] == kNoContraction;
  });
}

void narrow_shuffles(spirv::Module& module) {
  const spirv::Types types(module);
  for (spirv::Instructions& function : module.functions) {
    for (auto place = function.begin(); place != function.end(); ++place) {
      const Op op = place->op;
      if (op != Op::GroupNonUniformBroadcast && op != Op::GroupNonUniformBroadcastFirst &&
          (op < Op::GroupNonUniformShuffle || op > Op::GroupNonUniformShuffleDown)) {
        continue;
      }
      const Id type = place->operands[0];
      if (!types.is_wide(type) || types.length(type) > 1) continue;
      const Id words = module.type(Op::TypeVector, {module.type(Op::TypeInt, {32, 0}), 2});
      const Id sent = module.new_id();
      const Id received = module.new_id();
      const Instruction split{Op::Bitcast, {words, sent, std::exchange(place->operands[3], sent)}};
      const Instruction joined{Op::Bitcast,
                               {type, std::exchange(place->operands[1], received), received}};
      place->operands[0] = words;
      place = function.insert(function.insert(place, split) + 2, joined);
    }
  }
}

void keep_loops_rolled(spirv::Module& module) {
  constexpr uint32_t kDontUnroll = 2;
  for (spirv::Instructions& function : module.functions) {
    for (auto& [op, operands] : function) {
      if (op == Op::LoopMerge) operands = {operands[0], operands[1], kDontUnroll};
    }
  }
}

void add_title(spirv::Module& module, const std::string& title) {
  std::vector<uint32_t> operands(title.size() / 4 + 2);
  operands[0] = module.new_id();
  std::memcpy(&operands[1], title.c_str(), title.size() + 1);
  module.preamble.insert(end_of_modes(module), {Op::String, std::move(operands)});
}

bool computes_with_doubles(const spirv::Module& module) {
  const spirv::Types types(module);
  bool found = false;
  for_each_rounding(module, [&](Id type, Id /*result*/) { found = found || types.is_wide(type); });
  return found;
}

}  // namespace hekla::gpu
