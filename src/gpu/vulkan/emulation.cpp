#include "gpu/vulkan/emulation.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "gpu/compiler/spirv.h"
#include "gpu/support/error.h"
#include "gpu/vulkan/driver_faults.h"

namespace hekla::gpu {
namespace {

using spirv::Op;

// Without padding, so no driver needs less.
uint64_t bytes_of(const spirv::Module& module, const spirv::Types& types, spirv::Id type) {
  const auto& [op, operands] = *types.find(type);
  const auto inner = [&](spirv::Id part) { return bytes_of(module, types, part); };
  switch (op) {
    case Op::TypeInt:
    case Op::TypeFloat:
      return operands[1] / 8;
    case Op::TypeVector:
      return inner(operands[1]) * operands[2];
    case Op::TypeArray:
      return inner(operands[1]) * module.constant(operands[2]);
    case Op::TypeStruct: {
      uint64_t sum = 0;
      for (const spirv::Id member : std::span(operands).subspan(1)) sum += inner(member);
      return sum;
    }
    default:
      return 4;
  }
}

uint64_t shared_bytes(const spirv::Module& module, const spirv::Types& types) {
  constexpr uint32_t kWorkgroup = 4;
  uint64_t sum = 0;
  for (const auto& [op, operands] : module.globals) {
    if (op == Op::Variable && operands[2] == kWorkgroup && module.uses(operands[1])) {
      sum += bytes_of(module, types, types.find(operands[0])->operands[2]);
    }
  }
  return sum;
}

// What the module has that the device lacks, if anything.
std::string excess_of(const spirv::Module& module, const Capabilities& device) {
  for (const auto& [capability, is_offered, name] :
       {std::tuple{spirv::kFloat16, device.float16, "float16 arithmetic"},
        {spirv::kFloat64, device.float64, "doubles"},
        {spirv::kInt64Atomics, device.int64_atomics, "64-bit atomics"},
        {spirv::kSubgroupArithmetic, device.subgroup_arithmetic, "subgroup arithmetic"},
        {spirv::kMatrices, device.float16_matrix || device.bfloat16_matrix, "matrices"},
        {spirv::kFloat32AtomicAdd, device.float32_atomic_add, "float atomics"}}) {
    if (!is_offered && module.has(capability)) return name;
  }
  const uint64_t shared = shared_bytes(module, spirv::Types(module));
  return std::cmp_greater(shared, device.shared_memory) ? join(shared, " bytes of shared memory")
                                                        : "";
}

std::string fault_of(const spirv::Module& module, Emulation emulation) {
  constexpr uint32_t kPackHalf = 58;
  const spirv::Types types(module);
  const spirv::Id standard = module.standard_functions();
  for (const spirv::Instructions& function : module.functions) {
    for (const spirv::Instruction& each : function) {
      const auto& [op, operands] = each;
      if (emulation == Emulation::Amd && op == Op::ExtInst && operands[2] == standard &&
          operands[3] == kPackHalf) {
        return "packHalf2x16, which truncates";
      }
      if (emulation == Emulation::Apple && op >= Op::GroupNonUniformElect &&
          op <= Op::GroupNonUniformQuadSwap && std::ranges::any_of(operands, [&](spirv::Id id) {
            return types.is_wide(types.type_of(id));
          })) {
        return "a subgroup operation on 64 bits";
      }
    }
  }
  return {};
}

}  // namespace

void emulate(Emulation emulation, DriverFacts& adapter) {
  if (emulation == Emulation::None) return;
  Capabilities& device = adapter.capabilities;
  const auto cap = [](auto& limit, auto most) {
    limit = std::min<std::remove_reference_t<decltype(limit)>>(limit, most);
  };
  cap(device.max_groups, 65535);
  cap(device.shared_memory, emulation == Emulation::Amd ? 64 << 10 : 32 << 10);
  cap(adapter.largest_piece, uint64_t{emulation == Emulation::Amd ? 2U : 4U} << 30);
  cap(device.largest_allocation, uint64_t{4} << 30);
  // No GPU's own division is rounded.
  device.rounds_division = false;
  if (emulation != Emulation::Apple) device.float32_atomic_add = false;
  if (emulation == Emulation::Amd) {
    // As on Vega and RDNA 1.
    device.fused_multiply_add = false;
    return;
  }
  cap(device.registers, Capabilities().registers);
  device.float64 = device.int64_atomics = device.half_dots = false;
  device.float16_matrix = device.bfloat16_matrix = {};
  if (emulation == Emulation::Intel) {
    cap(adapter.push_constant_bytes, 128);
    return;
  }
  device.integer_dots = false;
  allow_for_metal(adapter);
  // A software driver does run dispatches one after another.
  device.orders_dispatches = device.is_software();
  // Calibration puts the marks back for a driver that needs them.
  device.regroups_arithmetic = false;
}

void enforce_rules(Emulation emulation, const Capabilities& device, std::span<const uint32_t> words,
                   const std::string& title) {
  if (emulation == Emulation::None) return;
  const spirv::Module module(words);
  for (const std::string& breach : {excess_of(module, device), fault_of(module, emulation)}) {
    if (breach.empty()) continue;
    raise(ErrorKind::Runtime, current_operator(),
          ": the driver that HEKLA_EMULATE names cannot run ", title, ", because it uses ", breach,
          ".");
  }
}

}  // namespace hekla::gpu
