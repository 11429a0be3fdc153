#include "kernels/fusion/lowering.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "gpu/support/error.h"
#include "kernels/codegen/builder.h"
#include "kernels/codegen/emitter.h"
#include "kernels/core/reciprocal.h"

namespace hekla::kernels::fusion {
namespace {

using enum Value::Origin;
using codegen::Effect;
using codegen::Op;
using codegen::Type;
using gpu::join;
using Node = const codegen::Value*;

// Such a function gives NaN for any NaN, and takes a subnormal as the device does.
bool is_plain_arithmetic(std::string_view function) {
  return function == "add" || function == "sub" || function == "mul" || function == "sum" ||
         function == "difference";
}

// A value passes between operations as the bits that memory would hold, so each is rounded as it
// would be in a kernel of its own.
class Lowering {
 public:
  Lowering(const Trace& trace, const Chain& chain);

  Lowered run();

 private:
  [[nodiscard]] bool is_in(Kind kind) const {
    return chain_.anchor != kNone && trace_.operations[chain_.anchor].kind == kind;
  }
  int word(const Word& wanted);
  int address(Word::Use use, int operand, const Access& access);
  Node number(int64_t value);
  Node coordinate(int dim);
  Node offset(const Extents& strides);
  Node test(const Box& box);

  Node hidden(Node bits, DType dtype);
  Node argument(int value, int operand, DType common);
  Node bits(const Value& value);
  void store(const Store& store);
  [[nodiscard]] std::vector<Word> words_in(const codegen::Words& order) const;

  const Trace& trace_;
  const Chain& chain_;
  const Space& space_;
  codegen::Graph graph_;
  codegen::Builder builder_{graph_};
  Node x_ = builder_.axis(codegen::kX, INT32_MAX);
  Node r_ = builder_.axis(codegen::kR, INT32_MAX);
  // By the numbers of the graph's operands and parameters.
  std::vector<Word> words_;
  // For each of the chain's values.
  std::vector<Node> bits_;
  // The bfloat16 results before their rounding, by their bits.
  std::map<Node, Node> unrounded_;
  std::map<int, Node> coordinates_;
  std::map<Extents, Node> offsets_;
  std::map<int32_t, Node> bounds_;
};

Lowering::Lowering(const Trace& trace, const Chain& chain)
    : trace_(trace),
      chain_(chain),
      space_(chain.space),
      graph_(is_in(Kind::Reduction) ? codegen::Setting::Engine
             : chain.prologue       ? codegen::Setting::Prologue
                                    : codegen::Setting::Positions) {
  if (chain.prologue) graph_.suffix = join("_", chain.prologue->place);
  if (is_in(Kind::Producer) || chain.prologue) graph_.own = word({Word::Use::Written, kNone, 0});
}

int Lowering::word(const Word& wanted) {
  const auto found = std::ranges::find(words_, wanted) - words_.begin();
  if (found == std::ssize(words_)) words_.push_back(wanted);
  return static_cast<int>(found);
}

int Lowering::address(Word::Use use, int operand, const Access& access) {
  const Operand& moved = trace_.operands[operand];
  const int number = word({use, operand, access.offset * size_of(moved.dtype)});
  if (access.strides[0] == 1 &&
      alignment_of(moved, access) < std::min(chain_.vector_width, widest_vector(moved.dtype))) {
    graph_.unaligned.insert(number);
  }
  return number;
}

// Equal numbers stay apart, or the text would depend on the sizes.
Node Lowering::number(int64_t value) {
  words_.push_back({Word::Use::Numbers, kNone, static_cast<uint32_t>(value)});
  return graph_.add({.op = Op::Parameter,
                     .type = Type::Index,
                     .number = std::ssize(words_) - 1,
                     .is_positional = true,
                     .multiple = value,
                     .is_short = true});
}

Node Lowering::coordinate(int dim) {
  if (coordinates_.contains(dim)) return coordinates_[dim];
  const bool is_reduced = dim < space_.reduced_rank();
  const int end = is_reduced ? space_.reduced_rank() : space_.rank();
  Node rest = is_reduced ? r_ : x_;
  for (int each = is_reduced ? 0 : space_.reduced_rank(); each + 1 < end; ++each) {
    const auto size = static_cast<uint64_t>(space_.sizes()[each]);
    const int shift = static_cast<int>(std::bit_width(size - 1));
    const Node divisor = graph_.add(
        {.op = Op::Call,
         .type = Type::Divisor,
         .arguments = {number(space_.sizes()[each]),
                       number(static_cast<uint32_t>(scaled_reciprocal(size, 32 + shift))),
                       number(shift)},
         .name = "Divisor({0}, uint({1}), uint({2}))",
         .is_positional = true});
    coordinates_[each] = builder_.positional(Op::NaturalRest, rest, divisor);
    rest = builder_.positional(Op::NaturalQuotient, rest, divisor);
  }
  coordinates_[end - 1] = rest;
  return coordinates_[dim];
}

Node Lowering::offset(const Extents& strides) {
  if (offsets_.contains(strides)) return offsets_[strides];
  Node sum = builder_.integer(0, Type::Index);
  const auto add = [&](Node position, int dim) {
    if (dim > 0 || strides[dim] != 1) {
      position = builder_.positional(Op::Mul, position, number(strides[dim]));
    }
    sum = builder_.positional(Op::Add, sum, position);
  };
  // Where the strides allow it, a position needs no division.
  const auto add_dims = [&](Node position, int first, int end) {
    bool is_even = true;
    for (int dim = first; dim < end; ++dim) {
      is_even &= strides[dim] == strides[first] * count_of(space_.sizes(), first, dim);
    }
    for (int dim = first; dim < (is_even ? std::min(first + 1, end) : end); ++dim) {
      if (strides[dim] != 0) add(is_even ? position : coordinate(dim), dim);
    }
  };
  add_dims(r_, 0, space_.reduced_rank());
  add_dims(x_, space_.reduced_rank(), space_.rank());
  return offsets_[strides] = sum;
}

Node Lowering::test(const Box& box) {
  Node holds = builder_.truth();
  const auto add = [&](int dim, Op relation, int32_t bound) {
    if (!bounds_.contains(bound)) bounds_[bound] = number(bound);
    const Node part = builder_.positional(relation, coordinate(dim), bounds_[bound]);
    holds = builder_.apply(Op::Both, {holds, part});
  };
  for (int dim = 0; dim < space_.rank(); ++dim) {
    if (box.low[dim] > 0) add(dim, Op::GreaterEqual, box.low[dim]);
    if (box.high[dim] < space_.sizes()[dim]) add(dim, Op::Less, box.high[dim]);
  }
  return holds;
}

Node Lowering::hidden(Node bits, DType dtype) {
  return builder_.call(join("HIDE(", glsl_name(dtype), ", {})"), Type::Bits, {bits});
}

// As the engines read the operand.
Node Lowering::argument(int value, int operand, DType common) {
  const Value& given = chain_.values[value];
  const Type type = codegen::type_holding(common);
  if (given.origin == Absent) return builder_.integer(0, type);
  if (given.origin == Counter) {
    const Node steps = offset(given.access.strides);
    return builder_.cast(builder_.positional(Op::Add, steps, number(given.access.offset)), type);
  }
  if (given.origin == Constant) {
    return graph_.add({.op = Op::Parameter,
                       .type = type,
                       .number = word({Word::Use::Constant, given.operand, 0})});
  }
  const DType dtype = trace_.operands[operand].dtype;
  const Node element = builder_.decode(bits_[value], dtype, codegen::type_holding(dtype));
  return dtype == common ? element : builder_.round(element, common);
}

Node Lowering::bits(const Value& value) {
  const Operand& output = trace_.operands[value.operand];
  const Operation& operation = trace_.operations[output.operation];
  const DType moved = bits_type(size_of(output.dtype));
  switch (value.origin) {
    case Constant:
    case Absent:
    case Counter:
      return nullptr;
    case Load: {
      const int operand = address(Word::Use::Read, value.operand, value.access);
      const Node index = offset(value.access.strides);
      return builder_.load(operand, moved, index, test(value.access.box));
    }
    case Own:
      return builder_.load(*graph_.own, moved, x_, builder_.truth());
    case Result: {
      const std::string place =
          join("slice_results[", value.operand - operation.first_operand, "]");
      return hidden(builder_.call(place, Type::Bits, {}), output.dtype);
    }
    case Choice:
      return builder_.where(test(value.access.box), bits_[value.arguments[0]],
                            bits_[value.arguments[1]]);
    case Map:
    case Rewrite:
      break;
  }
  codegen::Values arguments;
  int input = operation.first_operand + (value.origin == Map ? 1 : 0);
  const bool is_bfloat_arithmetic = value.origin == Map && output.dtype == DType::BFloat16 &&
                                    operation.common == output.dtype &&
                                    is_plain_arithmetic(operation.function);
  for (const int each : value.arguments) {
    const auto found = unrounded_.find(bits_[each]);
    arguments.push_back(is_bfloat_arithmetic && found != unrounded_.end() &&
                                trace_.operands[input].dtype == output.dtype
                            ? builder_.call("bfloat_operand({})", Type::Float, {found->second})
                            : argument(each, input, operation.common));
    ++input;
  }
  const Type type = codegen::type_holding(operation.common);
  Node result = nullptr;
  if (value.origin == Rewrite) {
    const std::string form = join("rewrite(summaries[0], ", glsl_name(type), "[INPUTS]({}))");
    result = builder_.call(form, type, arguments);
  } else {
    result = graph_.add({.op = Op::Library,
                         .type = type,
                         .arguments = arguments,
                         .dtype = operation.common,
                         .name = operation.function,
                         .file = operation.file});
    if (output.dtype != operation.common) result = builder_.round(result, operation.common);
  }
  const Node encoded = hidden(builder_.encode(result, output.dtype), output.dtype);
  if (output.dtype == DType::BFloat16 && type == Type::Float) unrounded_[encoded] = result;
  return encoded;
}

void Lowering::store(const Store& store) {
  const int operand =
      graph_.own ? *graph_.own : address(Word::Use::Written, store.operand, store.access);
  const Node index = graph_.own ? x_ : offset(store.access.strides);
  graph_.effects.push_back({.kind = Effect::Kind::Store,
                            .arguments = {index, builder_.truth(), bits_[store.value]},
                            .is_everywhere = !store.is_for_slice,
                            .operand = operand,
                            .dtype = bits_type(size_of(trace_.operands[store.operand].dtype))});
}

std::vector<Word> Lowering::words_in(const codegen::Words& order) const {
  std::vector<Word> words;
  for (const int operand : order.operands) {
    if (operand != graph_.own) words.push_back(words_[operand]);
  }
  bool has_room = false;
  for (const Node parameter : order.parameters) {
    const Word& word = words_[parameter->number];
    if (has_room) {
      words.back().value |= word.value << 32;
    } else {
      words.push_back(word);
    }
    has_room = parameter->is_short && !has_room;
  }
  if (is_in(Kind::Reduction)) {
    // The reduce engine loads these itself, but their memory must be declared.
    const Operation& anchor = trace_.operations[chain_.anchor];
    for (int given = anchor.first_operand + anchor.element_operands; given < anchor.end_operand;
         ++given) {
      if (trace_.operands[given].role == Role::Read) words.push_back({Word::Use::Read, given, 0});
    }
  }
  if (words.empty()) words.push_back({Word::Use::Numbers, kNone, 0});  // GLSL has no empty arrays.
  return words;
}

Lowered Lowering::run() {
  for (const Value& value : chain_.values) bits_.push_back(bits(value));
  for (int input = 0; input < std::ssize(chain_.items); ++input) {
    if (const Node item = bits_[chain_.items[input]]) {
      graph_.effects.push_back({.kind = Effect::Kind::Item, .arguments = {item}, .operand = input});
    }
  }
  for (const Store& each : chain_.stores) store(each);
  codegen::Emitted emitted =
      codegen::emit(graph_, {graph_, graph_.slot_axis(), chain_.vector_width});
  return {std::move(emitted.text), words_in(emitted.words)};
}

}  // namespace

Lowered lower(const Trace& trace, const Chain& chain) { return Lowering(trace, chain).run(); }

}  // namespace hekla::kernels::fusion
