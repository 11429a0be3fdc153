#include "kernels/fusion/emitter.h"

#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <utility>

#include "kernels/core/reciprocal.h"
#include "kernels/fusion/library.h"

namespace hekla::kernels::fusion {
namespace {

using enum Value::Origin;
using gpu::join;

// The values that some others need, with those.
using Needs = std::vector<bool>;

// The functions that it writes are described in elements.glsl.
class Emitter {
 public:
  Emitter(const Trace& trace, const Program& program)
      : trace_(trace), program_(program), space_(program.space) {}

  Emitted run();

 private:
  [[nodiscard]] const Operand& operand_of(int value) const {
    return trace_.operands[program_.values[value].operand];
  }
  [[nodiscard]] bool is_in(Kind kind) const {
    return program_.anchor != kNone && trace_.operations[program_.anchor].kind == kind;
  }
  [[nodiscard]] Needs needs_of(std::span<const int> roots) const;
  [[nodiscard]] Needs needs_of_stores(bool for_slice) const;

  size_t word(const Word& wanted);
  size_t address(Word::Use use, int operand, const Access& access);
  std::string number(int64_t value);
  std::string coordinate(int dim);
  std::string offset(const Extents& strides);
  std::string test(const Box& box);
  std::string move(Word::Use use, int operand, const Access& access, const std::string& run);

  [[nodiscard]] std::string bits(int value) const;
  std::string argument(int value, int operand, DType common);
  std::string expression(int number);

  std::string loads(const Needs& needs, const Needs& loaded);
  std::string components(const Needs& needs, const std::string& last);
  std::string stores(bool for_slice);
  std::string items();
  [[nodiscard]] std::string preamble() const;

  const Trace& trace_;
  const Program& program_;
  const Space& space_;
  std::vector<Word> words_;
  size_t half_filled_ = 0;  // One past a word that has room for another number.
  // Macros for coordinates, offsets and bounds. The driver computes each once.
  std::string macros_;
  std::map<int, std::string> coordinates_;
  std::map<Extents, std::string> offsets_;
  std::map<int32_t, std::string> bounds_;
};

std::string function(const std::string& heading, const std::string& body) {
  return join("\nvoid ", heading, " {\n", body, "}\n");
}

Needs Emitter::needs_of(std::span<const int> roots) const {
  Needs needs(program_.values.size());
  for (const int root : roots) needs[root] = true;
  for (size_t value = needs.size(); value-- > 0;) {
    if (!needs[value]) continue;
    for (const int argument : program_.values[value].arguments) needs[argument] = true;
  }
  return needs;
}

Needs Emitter::needs_of_stores(bool for_slice) const {
  std::vector<int> roots;
  for (const Store& store : program_.stores) {
    if (store.is_for_slice == for_slice) roots.push_back(store.value);
  }
  return needs_of(roots);
}

size_t Emitter::word(const Word& wanted) {
  const size_t found = std::ranges::find(words_, wanted) - words_.begin();
  if (found == words_.size()) words_.push_back(wanted);
  return found;
}

size_t Emitter::address(Word::Use use, int operand, const Access& access) {
  return word({use, operand, access.offset * size_of(trace_.operands[operand].dtype)});
}

std::string Emitter::number(int64_t value) {
  const int64_t bits = static_cast<uint32_t>(value);
  if (half_filled_ == 0) {
    words_.push_back({Word::Use::Numbers, kNone, bits});
    half_filled_ = words_.size();
    return join("LOW(", half_filled_ - 1, ")");
  }
  words_[half_filled_ - 1].value |= bits << 32;
  return join("HIGH(", std::exchange(half_filled_, 0) - 1, ")");
}

std::string Emitter::coordinate(int dim) {
  if (coordinates_.contains(dim)) return coordinates_[dim];
  const bool is_reduced = dim < space_.reduced_rank();
  const int first = is_reduced ? 0 : space_.reduced_rank();
  const int end = is_reduced ? space_.reduced_rank() : space_.rank();
  std::string rest = is_reduced ? "r" : "x";
  for (int each = first; each < end; ++each) {
    if (each + 1 == end) {
      coordinates_[each] = rest;
      break;
    }
    const auto size = static_cast<uint64_t>(space_.sizes()[each]);
    const int shift = static_cast<int>(std::bit_width(size - 1));
    const std::string divisor = join("SIZE_", each);
    macros_ += join("#define ", divisor, " Divisor(", number(static_cast<int64_t>(size)));
    macros_ += join(", uint(", number(static_cast<uint32_t>(scaled_reciprocal(size, 32 + shift))));
    macros_ += join("), uint(", number(shift), "))\n");
    coordinates_[each] = join("rest_of(", rest, ", ", divisor, ")");
    rest = join("quotient(", rest, ", ", divisor, ")");
  }
  return coordinates_[dim];
}

std::string Emitter::offset(const Extents& strides) {
  if (offsets_.contains(strides)) return offsets_[strides];
  std::string sum = "0";
  const auto add = [&](const std::string& position, int dim, int64_t stride) {
    if (stride == 0) return;
    sum += join(" + ", position, dim == 0 && stride == 1 ? "" : " * " + number(stride));
  };
  // Where the strides allow it, a position needs no division.
  const auto add_dims = [&](const char* position, int first, int end) {
    bool is_even = true;
    for (int dim = first; dim < end; ++dim) {
      is_even &= strides[dim] == strides[first] * count_of(space_.sizes(), first, dim);
    }
    if (first < end && is_even) add(position, first, strides[first]);
    for (int dim = first; dim < end && !is_even; ++dim) {
      if (strides[dim] != 0) add(coordinate(dim), dim, strides[dim]);
    }
  };
  add_dims("r", 0, space_.reduced_rank());
  add_dims("x", space_.reduced_rank(), space_.rank());
  const std::string name = join("OFFSET_", offsets_.size());
  macros_ += join("#define ", name, " (", sum, ")\n");
  return offsets_[strides] = name;
}

// Empty for the whole space.
std::string Emitter::test(const Box& box) {
  std::string text;
  const auto add = [&](int dim, const char* relation, int32_t bound) {
    if (!bounds_.contains(bound)) bounds_[bound] = number(bound);
    text += join(text.empty() ? "" : " && ", coordinate(dim), relation, bounds_[bound]);
  };
  for (int dim = 0; dim < space_.rank(); ++dim) {
    if (box.low[dim] > 0) add(dim, " >= ", box.low[dim]);
    if (box.high[dim] < space_.sizes()[dim]) add(dim, " < ", box.high[dim]);
  }
  return text;
}

// The statement that loads or stores a run.
std::string Emitter::move(Word::Use use, int operand, const Access& access,
                          const std::string& run) {
  const Operand& moved = trace_.operands[operand];
  const size_t base = address(use, operand, access);
  const std::string opening = use == Word::Use::Read ? "FETCH_" : "STORE_";
  const std::string arguments = join(glsl_name(bits_type(size_of(moved.dtype))), ", ", run, ", ",
                                     base, ", ", offset(access.strides));
  if (access.strides[0] == 0) return join(opening, "ONE(", arguments, ");\n");
  if (alignment_of(moved, access) >= std::min(program_.vector_width, widest_vector(moved.dtype))) {
    return join(opening, "RUN(", arguments, ");\n");
  }
  return join(opening, "APART(", arguments, ", ", number(access.strides[0]), ");\n");
}

std::string Emitter::bits(int value) const {
  if (program_.values[value].origin != Load) return join("v", value);
  return join("RUN_BITS(", glsl_name(operand_of(value).dtype), ", in", value, "[slot], ",
              program_.values[value].access.strides[0] == 0 ? "0" : "component", ")");
}

// As the engines read the operand.
std::string Emitter::argument(int value, int operand, DType common) {
  const Value& given = program_.values[value];
  const char* wanted = glsl_name(common);
  const DType dtype = trace_.operands[operand].dtype;
  if (given.origin == Absent) return join("VALUE_TYPE(", wanted, ")(0)");
  if (given.origin == Constant) {
    return join("FROM_BITS(", wanted, ", WORD(", word({Word::Use::Constant, given.operand, 0}),
                "))");
  }
  const std::string element =
      given.origin == Load && given.access.strides[0] != 0
          ? join("RUN_COMPONENT(", glsl_name(dtype), ", in", value, "[slot])")
          : join("DECODE(", glsl_name(dtype), ", ", bits(value), ")");
  return dtype == common ? element : join("CONVERT(", wanted, ", ", element, ")");
}

std::string Emitter::expression(int number) {
  const Value& value = program_.values[number];
  const Operand& output = operand_of(number);
  const Operation& operation = trace_.operations[output.operation];
  const char* dtype = glsl_name(output.dtype);
  const char* common = glsl_name(operation.common);
  if (value.origin == Own) return join("HIDE(", dtype, ", RUN_BITS(", dtype, ", own, component))");
  if (value.origin == Result) {
    return join("HIDE(", dtype, ", slice_results[", value.operand - operation.first_operand, "])");
  }
  if (value.origin == Choice) {
    return join(test(value.access.box), " ? ", bits(value.arguments[0]), " : ",
                bits(value.arguments[1]));
  }
  std::string arguments;
  int input = operation.first_operand + (value.origin == Map ? 1 : 0);
  for (const int each : value.arguments) {
    arguments += join(arguments.empty() ? "" : ", ", argument(each, input++, operation.common));
  }
  if (value.origin == Rewrite) {
    return join("ENCODE(", dtype, ", rewrite(summaries[0], VALUE_TYPE(", common, ")[INPUTS](",
                arguments, ")))");
  }
  const std::string result =
      join("VALUE_TYPE(", common, ")(", function_name(operation), "(", arguments, "))");
  return join(
      "ENCODE(", dtype, ", ",
      output.dtype == operation.common ? result : join("CONVERT(", common, ", ", result, ")"), ")");
}

std::string Emitter::loads(const Needs& needs, const Needs& loaded) {
  std::string text;
  for (size_t number = 0; number < needs.size(); ++number) {
    const Value& value = program_.values[number];
    if (!needs[number] || loaded[number] || value.origin != Load) continue;
    const std::string run = join("in", number, "[slot]");
    if (const std::string condition = test(value.access.box); !condition.empty()) {
      const char* dtype = glsl_name(trace_.operands[value.operand].dtype);
      text += join("  CLEAR_RUN(", dtype, ", ", run, ");\n  if (", condition, ")");
    }
    text += "  " + move(Word::Use::Read, value.operand, value.access, run);
  }
  return text;
}

std::string Emitter::components(const Needs& needs, const std::string& last) {
  std::string text = "  FOR_EACH_COMPONENT {\n";
  for (int number = 0; number < std::ssize(needs); ++number) {
    if (needs[number] && program_.values[number].origin >= Map) {
      text += join("    const uvec2 v", number, " = ", expression(number), ";\n");
    }
  }
  return text + last + "  }\n";
}

std::string Emitter::stores(bool for_slice) {
  std::string before;
  std::string within;
  std::string after;
  for (const Store& store : program_.stores) {
    if (store.is_for_slice != for_slice) continue;
    const char* dtype = glsl_name(trace_.operands[store.operand].dtype);
    const std::string run = join("out", &store - program_.stores.data());
    before += join("  uvec4 ", run, "[RUN_VECTORS(", dtype, ")];\n");
    before += join("  CLEAR_RUN(", dtype, ", ", run, ");\n");
    within += join("    SET_RUN_BITS(", dtype, ", ", run, ", ", bits(store.value), ");\n");
    after +=
        "  " + (is_in(Kind::Producer) ? join("STORE_OWN(", dtype, ", ", run, ", 0, x);\n")
                                      : move(Word::Use::Written, store.operand, store.access, run));
  }
  if (is_in(Kind::Producer)) before += "  uvec4 own[1];\n  FETCH_OWN(RESULT, own, 0, x);\n";
  return before + components(needs_of_stores(for_slice), within) + after;
}

std::string Emitter::items() {
  std::string before;
  std::string within;
  for (int input = 0; input < std::ssize(program_.items); ++input) {
    const int value = program_.items[input];
    if (program_.values[value].origin == Absent) continue;
    before += join("  chunk[slot][", input, "] = uvec4(0);\n");
    within += join("    SET_ITEM(", input, ", ", bits(value), ");\n");
  }
  return before + components(needs_of(program_.items), within);
}

std::string Emitter::preamble() const {
  std::vector<const Operation*> maps;
  std::string runs;
  for (int number = 0; number < std::ssize(program_.values); ++number) {
    const Operand& operand = operand_of(number);
    if (program_.values[number].origin == Map)
      maps.push_back(&trace_.operations[operand.operation]);
    if (program_.values[number].origin != Load) continue;
    runs += join("uvec4 in", number, "[RUN_SLOTS][RUN_VECTORS(", glsl_name(operand.dtype), ")];\n");
  }
  return join("#define WORDS ", words_.size(), "\n#include \"kernels/fusion/",
              is_in(Kind::Reduction) ? "slices" : "positions", ".glsl\"\n", define_functions(maps),
              macros_, runs);
}

Emitted Emitter::run() {
  // In an epilogue the first word stands for the producer's result, and is not passed.
  if (is_in(Kind::Producer)) words_.push_back({Word::Use::Numbers, kNone, 0});
  constexpr const char* kAt = "(const int slot, Index x, Index r)";
  const Needs early = needs_of(program_.items);
  const Needs none(early.size());
  std::string text = function(join("fetch_late", kAt), loads(needs_of_stores(false), early));
  text += function(join("store_elements", kAt), stores(false));
  if (is_in(Kind::Reduction)) {
    text += function(join("fetch_early", kAt), loads(early, none));
    text += function(join("make_items", kAt), items());
    const std::string fetches = loads(needs_of_stores(true), none);
    text += function(join("store_slice", kAt), fetches + stores(true));
    // The reduce engine loads these itself, but their memory must be declared.
    const Operation& anchor = trace_.operations[program_.anchor];
    for (int given = anchor.first_operand + anchor.element_operands; given < anchor.end_operand;
         ++given) {
      if (trace_.operands[given].role == Role::Read) word({Word::Use::Read, given, 0});
    }
  }
  if (words_.size() == 1) number(0);  // GLSL has no empty arrays.
  text = preamble() + text;
  if (is_in(Kind::Producer)) words_.erase(words_.begin());
  return {std::move(text), std::move(words_)};
}

}  // namespace

Emitted emit(const Trace& trace, const Program& program) { return Emitter(trace, program).run(); }

}  // namespace hekla::kernels::fusion
