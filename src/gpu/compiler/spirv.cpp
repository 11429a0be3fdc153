#include "gpu/compiler/spirv.h"

#include <algorithm>

#include "gpu/support/error.h"

namespace hekla::gpu::spirv {
namespace {

constexpr uint32_t kMagic = 0x07230203;
constexpr size_t kHeaderWords = 5;

}  // namespace

std::string Instruction::text(size_t first) const {
  std::string letters;
  for (size_t byte = first * 4; byte < operands.size() * 4; ++byte) {
    const auto letter = static_cast<char>(operands[byte / 4] >> (byte % 4 * 8));
    if (letter == 0) break;
    letters.push_back(letter);
  }
  return letters;
}

Module::Module(std::span<const uint32_t> words)
    : version(words[1]), generator(words[2]), bound(words[3]) {
  Instructions* section = &preamble;
  for (size_t place = kHeaderWords; place < words.size(); place += words[place] >> 16) {
    const auto op = static_cast<Op>(words[place] & 0xffff);
    if (op == Op::Function) {
      section = &functions.emplace_back();
    } else if (section == &preamble && op >= Op::TypeVoid && op <= Op::TypeForwardPointer) {
      section = &globals;
    }
    const auto operands = words.subspan(place + 1, (words[place] >> 16) - 1);
    section->push_back({op, {operands.begin(), operands.end()}});
  }
}

std::vector<uint32_t> Module::words() const {
  std::vector<uint32_t> words{kMagic, version, generator, bound, 0};
  const auto write = [&](const Instructions& section) {
    for (const auto& [op, operands] : section) {
      words.push_back(static_cast<uint32_t>(operands.size() + 1) << 16 | static_cast<uint32_t>(op));
      words.insert(words.end(), operands.begin(), operands.end());
    }
  };
  write(preamble);
  write(globals);
  for (const Instructions& function : functions) write(function);
  return words;
}

Id Module::standard_functions() const {
  const auto is_standard = [](const Instruction& each) {
    return each.op == Op::ExtInstImport && each.text(1) == "GLSL.std.450";
  };
  return std::ranges::find_if(preamble, is_standard)->operands[0];
}

bool Module::has(Capability capability) const {
  return std::ranges::count(preamble, Instruction{Op::Capability, {capability}}) > 0;
}

bool Module::uses(Id id) const {
  return std::ranges::any_of(functions, [&](const Instructions& function) {
    return std::ranges::any_of(function, [&](const Instruction& each) {
      return std::ranges::count(each.operands, id) > 0;
    });
  });
}

uint32_t Module::constant(Id id) const {
  return std::ranges::find_if(globals,
                              [&](const Instruction& each) {
                                return each.op == Op::Constant && each.operands[1] == id;
                              })
      ->operands[2];
}

Id Module::type(Op op, std::vector<uint32_t> operands) {
  for (const Instruction& each : globals) {
    if (each.op == op && std::ranges::equal(std::span(each.operands).subspan(1), operands)) {
      return each.operands[0];
    }
  }
  operands.insert(operands.begin(), new_id());
  return globals.emplace_back(Instruction{op, std::move(operands)}).operands[0];
}

Types::Types(const Module& module) {
  for (const Instruction& global : module.globals) note_global(global);
  for (const Instructions& function : module.functions) {
    for (const Instruction& each : function) note(each);
  }
}

void Types::note_global(const Instruction& instruction) {
  if (gives_value(instruction)) {
    note(instruction);
  } else if (!instruction.operands.empty()) {
    declarations_[instruction.operands[0]] = instruction;
  }
}

void Types::note(const Instruction& instruction) {
  if (gives_value(instruction)) value_types_[instruction.operands[1]] = instruction.operands[0];
}

const Instruction* Types::find(Id type) const {
  const auto found = declarations_.find(type);
  return found == declarations_.end() ? nullptr : &found->second;
}

Id Types::type_of(Id value) const {
  const auto found = value_types_.find(value);
  return found == value_types_.end() ? 0 : found->second;
}

// Past the preamble no instruction begins with a literal, so this needs no grammar.
bool Types::gives_value(const Instruction& instruction) const {
  if (instruction.op >= Op::TypeVoid && instruction.op <= Op::TypeForwardPointer) return false;
  if (instruction.operands.size() < 2) return false;
  const Instruction* type = find(instruction.operands[0]);
  return type != nullptr && type->op != instruction.op;
}

uint32_t Types::length(Id type) const {
  const Instruction* found = find(type);
  return found != nullptr && found->op == Op::TypeVector ? found->operands[2] : 1;
}

Id Types::component(Id type) const { return length(type) > 1 ? find(type)->operands[1] : type; }

bool Types::is_wide(Id type) const {
  const Instruction* number = find(component(type));
  return number != nullptr && (number->op == Op::TypeInt || number->op == Op::TypeFloat) &&
         number->operands[1] == 64;
}

std::string Types::name(Id type) const {
  if (length(type) > 1) return join(name(component(type)), "x", length(type));
  const auto& [op, operands] = declarations_.at(type);
  if (op == Op::TypeBool) return "bool";
  if (op == Op::TypeInt) return join(operands[2] != 0 ? "int" : "uint", operands[1]);
  // A third operand names an encoding other than IEEE 754's.
  if (op == Op::TypeFloat && operands.size() == 2) return join("float", operands[1]);
  return "other";
}

}  // namespace hekla::gpu::spirv
