#include "gpu/compiler/float64/lowering.h"

#include <algorithm>
#include <map>
#include <utility>

#include "gpu/compiler/disk_cache.h"
#include "gpu/compiler/float64/loops.h"
#include "gpu/compiler/float64/operations.h"
#include "gpu/compiler/float64/routines.h"
#include "gpu/support/error.h"

namespace hekla::gpu {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Instructions;
using spirv::Op;

// Cached kernels outlive the library, so raise this with each change to the code that comes out.
constexpr int kRevision = 2;

bool declares_double(const Instruction& instruction) {
  return instruction.op == Op::TypeFloat && instruction.operands[1] == 64;
}

// The operands of a type's declaration that are types themselves.
std::span<Id> inner_types(Instruction& type) {
  const std::span<Id> rest = std::span(type.operands).subspan(1);
  switch (type.op) {
    case Op::TypeInt:
    case Op::TypeFloat:
    case Op::TypeForwardPointer:
      return {};
    case Op::TypePointer:
      return rest.subspan(1);
    case Op::TypeStruct:
    case Op::TypeFunction:
      return rest;
    default:
      return rest.first(std::min<size_t>(rest.size(), 1));
  }
}

class Lowering {
 public:
  Lowering(spirv::Module& kernel, const std::string& title)
      : kernel_(kernel), title_(title), types_(kernel), linker_(kernel, types_) {}

  void run() {
    for (Instruction& global : kernel_.globals) check_global(global);
    // Routines are appended as they are needed, and may compute with doubles themselves.
    for (size_t index = 0; index < kernel_.functions.size(); ++index) {
      const Instructions function = std::move(kernel_.functions[index]);
      for (const Instruction& each : function) lower(each);
      kernel_.functions[index] = std::exchange(lowered_, {});
    }
    retype();
    std::erase_if(kernel_.preamble, [&](const Instruction& each) {
      return each.op == Op::Decorate && replaced_.contains(each.operands[0]);
    });
  }

 private:
  [[noreturn]] void refuse(const std::string& what) const {
    raise(ErrorKind::NotImplemented, current_operator(), ": ", title_, " uses ", what,
          ", which a device without float64 hardware does not have. Use arithmetic on double and "
          "dvec2 to dvec4.");
  }

  [[nodiscard]] bool is_double(Id type) const {
    const Instruction* component = types_.find(types_.component(type));
    return component != nullptr && declares_double(*component);
  }

  [[nodiscard]] bool involves_doubles(const Instruction& instruction) const {
    std::span<const Id> operands = instruction.operands;
    if (types_.gives_value(instruction)) {
      if (is_double(operands[0])) return true;
      operands = operands.subspan(2);
      // These go on to say which operation they are.
      if (instruction.op == Op::ExtInst) operands = operands.subspan(2);
      if (instruction.op == Op::SpecConstantOp) operands = operands.subspan(1);
    }
    return std::ranges::any_of(operands, [&](Id id) { return is_double(types_.type_of(id)); });
  }

  void check_global(Instruction& global) const {
    if (global.op == Op::SpecConstantOp) {
      if (!only_moves_bits(static_cast<Op>(global.operands[2])) && involves_doubles(global)) {
        refuse("arithmetic on float64 specialisation constants");
      }
      return;
    }
    constexpr Op kContainers[] = {Op::TypeVector, Op::TypeArray,   Op::TypeRuntimeArray,
                                  Op::TypeStruct, Op::TypePointer, Op::TypeFunction};
    if (types_.gives_value(global) || std::ranges::count(kContainers, global.op) != 0) return;
    if (std::ranges::any_of(inner_types(global), [&](Id type) { return is_double(type); })) {
      refuse("a matrix of doubles");
    }
  }

  void lower(const Instruction& instruction) {
    if (only_moves_bits(instruction.op) || !involves_doubles(instruction)) {
      lowered_.push_back(instruction);
      return;
    }
    const std::vector<Id>& operands = instruction.operands;
    const bool is_extended = instruction.op == Op::ExtInst;
    const std::optional<Float64Operation> operation =
        is_extended && operands[2] != kernel_.standard_functions()
            ? std::nullopt
            : find_float64_operation(instruction);
    if (!operation || !compute(operation->routine, operands[0], operands[1],
                               std::span(operands).subspan(operation->first_argument))) {
      refuse(is_extended
                 ? join("SPIR-V's extended instruction ", operands[3], " on doubles")
                 : join("SPIR-V's opcode ", static_cast<int>(instruction.op), " on doubles"));
    }
    replaced_.insert(operands[1]);
  }

  // Defines `result` by one call, or else part by part. False if there is no routine for it.
  bool compute(const std::string& routine, Id type, Id result, std::span<const Id> arguments) {
    std::vector<Id> parameters;
    for (const Id argument : arguments) parameters.push_back(types_.type_of(argument));
    if (const Id function = linker_.link(routine, type, parameters)) {
      Instruction call{Op::FunctionCall, {type, result, function}};
      call.operands.insert(call.operands.end(), arguments.begin(), arguments.end());
      lowered_.push_back(std::move(call));
      return true;
    }

    const Instruction declaration = *types_.find(type);
    Instruction whole{Op::CompositeConstruct, {type, result}};
    if (declaration.op == Op::TypeStruct) {
      for (size_t member = 0; member + 1 < declaration.operands.size(); ++member) {
        const Id part = whole.operands.emplace_back(kernel_.new_id());
        const Id member_type = declaration.operands[member + 1];
        if (!compute(join(routine, "_", member), member_type, part, arguments)) return false;
      }
    } else if (declaration.op == Op::TypeVector) {
      for (uint32_t index = 0; index < types_.length(type); ++index) {
        std::vector<Id> scalars;
        for (const Id argument : arguments) scalars.push_back(extract(argument, index));
        const Id part = whole.operands.emplace_back(kernel_.new_id());
        if (!compute(routine, types_.component(type), part, scalars)) return false;
      }
    } else {
      return false;
    }
    lowered_.push_back(std::move(whole));
    return true;
  }

  // A scalar stands for each of its components.
  Id extract(Id value, uint32_t index) {
    const Id type = types_.type_of(value);
    if (types_.length(type) == 1) return value;
    const Id part = kernel_.new_id();
    lowered_.push_back({Op::CompositeExtract, {types_.component(type), part, value, index}});
    types_.note(lowered_.back());
    return part;
  }

  // Turns double into uint64_t. SPIR-V allows a scalar, vector or function type to be declared only
  // once, so those that now coincide, or that came with a routine, are merged.
  void retype() {
    std::unordered_map<Id, Id> merged;
    const auto resolve = [&](Id id) { return merged.contains(id) ? merged[id] : id; };
    std::map<std::pair<Op, std::vector<uint32_t>>, Id> first_declared;
    Instructions globals;
    for (Instruction& each : kernel_.globals) {
      if (types_.gives_value(each)) {
        each.operands[0] = resolve(each.operands[0]);
      } else {
        if (declares_double(each)) each = {Op::TypeInt, {each.operands[0], 64, 0}};
        for (Id& inner : inner_types(each)) inner = resolve(inner);
        if (each.op <= Op::TypeVector || each.op == Op::TypeFunction) {
          const auto [first, is_new] = first_declared.try_emplace(
              {each.op, {each.operands.begin() + 1, each.operands.end()}}, each.operands[0]);
          if (!is_new) {
            merged[each.operands[0]] = first->second;
            continue;
          }
        }
      }
      globals.push_back(std::move(each));
    }
    kernel_.globals = std::move(globals);

    for (Instructions& function : kernel_.functions) {
      function[0].operands[3] = resolve(function[0].operands[3]);
      for (Instruction& each : function) {
        if (!types_.gives_value(each)) continue;
        each.operands[0] = resolve(each.operands[0]);
        if (each.op == Op::Bitcast &&
            each.operands[0] == resolve(types_.type_of(each.operands[2]))) {
          each.op = Op::CopyObject;
        }
      }
    }
  }

  spirv::Module& kernel_;
  const std::string& title_;
  spirv::Types types_;
  RoutineLinker linker_;
  Instructions lowered_;  // The function that is being rewritten.
  std::unordered_set<Id> replaced_;
};

}  // namespace

void lower_float64(std::vector<uint32_t>& spirv, const std::string& title) {
  spirv::Module kernel(spirv);
  if (std::ranges::any_of(kernel.globals, declares_double)) {
    const Id first_routine = kernel.bound;
    Lowering(kernel, title).run();
    keep_loops_rolled(kernel, first_routine);
  }
  // The optimiser leaves this behind when it drops a kernel's last double.
  std::erase(kernel.preamble, Instruction{Op::Capability, {spirv::kFloat64}});
  spirv = kernel.words();
}

std::string float64_lowering_version() {
  return join(kRevision, digest_of(float64_routine_source()));
}

}  // namespace hekla::gpu
