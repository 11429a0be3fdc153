#include "gpu/compiler/float64/routines.h"

#include <algorithm>
#include <memory>

#include "gpu/compiler/glslang.h"
#include "gpu/compiler/sources.h"

namespace hekla::gpu {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Op;

constexpr const char* kPath = "gpu/compiler/float64/routines.glsl";

std::string signature(std::string name, const spirv::Types& types, Id result,
                      std::span<const Id> parameters) {
  name += " " + types.name(result);
  for (const Id parameter : parameters) name += " " + types.name(parameter);
  return name;
}

struct Routines {
  Routines() : module(compile_glsl(float64_routine_source(), kPath, Uncalled::Keep)) {
    const spirv::Types types(module);
    for (const Instruction& each : module.globals) {
      globals[each.operands[types.gives_value(each) ? 1 : 0]] = &each;
    }
    for (const spirv::Instructions& each : module.functions) functions[each[0].operands[1]] = &each;
    for (const Instruction& each : module.preamble) {
      if (each.op != Op::Name || !functions.contains(each.operands[0])) continue;
      // glslang appends the parameters' types to a name, after a bracket.
      const std::string name = each.text(1);
      const Id type = functions[each.operands[0]]->front().operands[3];
      const std::span<const Id> parts = types.find(type)->operands;
      by_signature[signature(name.substr(0, std::min(name.find('('), name.find("_as_"))), types,
                             parts[1], parts.subspan(2))] = each.operands[0];
    }
  }

  spirv::Module module;
  Id standard = module.standard_functions();
  std::unordered_map<Id, const Instruction*> globals;
  std::unordered_map<Id, const spirv::Instructions*> functions;
  std::unordered_map<std::string, Id> by_signature;
};

// Never destroyed: other threads may compile kernels while the process exits.
const Routines& routines() {
  static const Routines& instance = *std::make_unique<Routines>().release();
  return instance;
}

// Covers the instructions that the routines use.
bool is_literal(Op op, size_t operand) {
  switch (op) {
    case Op::TypeInt:
    case Op::TypeFloat:
    case Op::SelectionMerge:
      return operand >= 1;
    case Op::TypeVector:
    case Op::Constant:
    case Op::LoopMerge:
      return operand >= 2;
    case Op::CompositeExtract:
      return operand >= 3;
    case Op::CompositeInsert:
    case Op::VectorShuffle:
      return operand >= 4;
    case Op::TypePointer:
      return operand == 1;
    case Op::Variable:
    case Op::Function:
      return operand == 2;
    case Op::ExtInst:
    case Op::GroupNonUniformBallotBitCount:
      return operand == 3;
    default:
      return false;
  }
}

void declare_capability(spirv::Module& kernel, uint32_t capability) {
  const Instruction declaration{Op::Capability, {capability}};
  if (std::ranges::find(kernel.preamble, declaration) == kernel.preamble.end()) {
    kernel.preamble.insert(kernel.preamble.begin(), declaration);
  }
}

}  // namespace

std::string float64_routine_source() {
  const Capabilities any_device;
  return assemble_source({.source = kPath, .workgroup_size = 1, .device = &any_device}, false);
}

RoutineLinker::RoutineLinker(spirv::Module& kernel, spirv::Types& types)
    : kernel_(kernel), types_(types), first_id_(kernel.bound) {
  kernel.bound += routines().module.bound;
  // Every device has these but float16, which is declared only with a routine that needs it.
  for (const Instruction& each : routines().module.preamble) {
    if (each.op == Op::Capability && each.operands[0] != spirv::kFloat16) {
      declare_capability(kernel, each.operands[0]);
    }
  }
}

Id RoutineLinker::link(const std::string& name, Id result, std::span<const Id> parameters) {
  const auto& known = routines().by_signature;
  const auto found = known.find(signature("soft_" + name, types_, result, parameters));
  return found == known.end() ? 0 : import(found->second);
}

Id RoutineLinker::import(Id id) {
  const Routines& source = routines();
  if (id == source.standard) return kernel_.standard_functions();
  if (!imported_.insert(id).second) return first_id_ + id;
  if (const auto global = source.globals.find(id); global != source.globals.end()) {
    Instruction copy = import(*global->second);
    if (copy.op == Op::TypeFloat && copy.operands[1] == 16) {
      declare_capability(kernel_, spirv::kFloat16);
    }
    types_.note_global(copy);
    kernel_.globals.push_back(std::move(copy));
  } else if (const auto function = source.functions.find(id); function != source.functions.end()) {
    spirv::Instructions copy;
    for (const Instruction& each : *function->second) types_.note(copy.emplace_back(import(each)));
    kernel_.functions.push_back(std::move(copy));
  }
  return first_id_ + id;
}

Instruction RoutineLinker::import(Instruction instruction) {
  for (size_t index = 0; index < instruction.operands.size(); ++index) {
    if (!is_literal(instruction.op, index)) {
      instruction.operands[index] = import(instruction.operands[index]);
    }
  }
  return instruction;
}

}  // namespace hekla::gpu
