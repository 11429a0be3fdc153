#include "kernels/codegen/builder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "gpu/support/error.h"

namespace hekla::kernels::codegen {
namespace {

constexpr double kIntLimit = 0x1p31;
// What is surely within an Index, with room for a component.
constexpr double kMostNarrow = 0x1p30;

Bounds bounds_of(Op op, const Bounds& left, const Bounds& right) {
  const auto product = [](double a, double b) { return a == 0 || b == 0 ? 0 : a * b; };
  switch (op) {
    case Op::Add:
      return {left.low + right.low, left.high + right.high};
    case Op::Mul: {
      const auto [low, high] =
          std::minmax({product(left.low, right.low), product(left.low, right.high),
                       product(left.high, right.low), product(left.high, right.high)});
      return {low, high};
    }
    case Op::NaturalQuotient:
      return {0, left.high / std::max(right.low, 1.0)};
    case Op::NaturalRest:
    case Op::FlooredRest:
      return right.low >= 0 ? Bounds{0, right.high} : Bounds{};
    case Op::Larger:
      return {std::max(left.low, right.low), std::max(left.high, right.high)};
    case Op::Smaller:
      return {std::min(left.low, right.low), std::min(left.high, right.high)};
    default:
      return {};
  }
}

// What the operation is on truth values, if it needs no integers.
std::optional<Op> logical(Op op) {
  switch (op) {
    case Op::Add:
    case Op::Larger:
    case Op::BitOr:
    case Op::Either:
      return Op::Either;
    case Op::Mul:
    case Op::Smaller:
    case Op::BitAnd:
    case Op::Both:
      return Op::Both;
    case Op::BitXor:
    case Op::Differ:
      return Op::Differ;
    case Op::BitNot:
    case Op::Not:
      return Op::Not;
    default:
      return op == Op::Equal ? std::optional(op) : std::nullopt;
  }
}

// The other term of a sum with one.
const Value* beside_one(const Values& terms) {
  if (terms[1]->is_constant(1)) return terms[0];
  return terms[0]->is_constant(1) ? terms[1] : nullptr;
}

bool is_library(const Value* value, std::string_view name) {
  return value != nullptr && value->op == Op::Library && value->name == name;
}

}  // namespace

const Value* Builder::integer(int64_t number, Type type) {
  if (type == Type::Float || type == Type::Double) return real(static_cast<double>(number), type);
  if (type == Type::Bool) number = number != 0 ? 1 : 0;
  const auto bound = static_cast<double>(number);
  return graph_.add({.op = Op::Constant,
                     .type = type,
                     .number = number,
                     .is_positional = true,
                     .bounds = {bound, bound}});
}

const Value* Builder::real(double number, Type type) {
  if (type == Type::Bool) return integer(number != 0 ? 1 : 0, type);
  if (type < Type::Float) {
    return integer(std::abs(number) < 0x1p63 ? static_cast<int64_t>(number) : INT64_MIN, type);
  }
  return graph_.add({.op = Op::Constant,
                     .type = type,
                     .number = std::bit_cast<int64_t>(number),
                     .is_positional = true});
}

const Value* Builder::axis(uint8_t which, double highest) {
  return graph_.add({.op = Op::Axis,
                     .type = Type::Index,
                     .axes = which,
                     .is_positional = true,
                     .bounds = {0, highest}});
}

const Value* Builder::cast(const Value* value, Type type) {
  if (value->type == type) return value;
  if (value->op == Op::Constant) {
    return value->is_float() ? real(value->real(), type) : integer(value->number, type);
  }
  if (value->type == Type::Bool && (type == Type::Index || type == Type::Long)) {
    value = cast(value, Type::Int);
  }
  const bool is_positional = value->is_positional && type >= Type::Int && type <= Type::Long;
  return graph_.add({.op = Op::Cast,
                     .type = type,
                     .arguments = {value},
                     .is_positional = is_positional,
                     .bounds = is_positional ? value->bounds : Bounds{}});
}

const Value* Builder::convert(const Value* value, DType dtype) {
  const Type type = type_of(dtype);
  if (value->type == type && (value->dtype == dtype || type == Type::Bool)) return value;
  if (type == Type::Bool) return call("is_nonzero({})", type, {value});
  const bool truncates = value->is_float() && !is_floating(dtype);
  // Mesa would cancel the two conversions, and with them the rounding.
  if (truncates && value->op == Op::Cast) value = apply(Op::Add, {value, real(0, value->type)});
  if (truncates || size_of(dtype) < 4) return round(value, dtype);
  if (value->type == type)
    return !value->is_float() && value->dtype ? labelled(value, dtype) : value;
  if (value->op == Op::Constant && value->type == Type::Float) {
    return real(static_cast<float>(value->real()), type);
  }
  const bool wraps =
      type == Type::Int && value->type != Type::Bool && value->bounds.magnitude() >= kIntLimit;
  return wraps ? round(value, dtype) : cast(value, type);
}

const Value* Builder::round(const Value* value, DType dtype) {
  return graph_.add({Op::Round, type_holding(dtype), {value}, dtype});
}

const Value* Builder::labelled(const Value* value, DType dtype) {
  return graph_.add({.op = Op::Cast,
                     .type = value->type,
                     .arguments = {value},
                     .dtype = dtype,
                     .is_positional = value->is_positional,
                     .bounds = value->bounds});
}

const Value* Builder::wrapped(const Value* result, const Values& arguments) {
  if (result->type != Type::Int && result->type != Type::Long) return result;
  std::optional<DType> common;
  for (const Value* each : arguments) {
    if (each->op == Op::Constant || each->type == Type::Bool) continue;
    const DType own = each->dtype.value_or(each->type == Type::Int ? DType::Int32 : DType::Int64);
    const auto [lower, higher] = std::minmax({common.value_or(own), own});
    common = lower == DType::UInt8 && higher == DType::Int8 ? DType::Int16 : higher;
  }
  return common ? convert(result, *common) : result;
}

Values Builder::promote(Values values, Type lowest) {
  for (const Value* value : values) lowest = std::max(lowest, value->type);
  for (const Value*& value : values) value = cast(value, lowest);
  return values;
}

const Value* Builder::load(int operand, DType dtype, const Value* index, const Value* mask) {
  return graph_.add({Op::Load, Type::Bits, {index, mask}, dtype, operand});
}

const Value* Builder::decode(const Value* bits, DType dtype, Type type) {
  return graph_.add({Op::Decode, type, {bits}, dtype});
}

const Value* Builder::encode(const Value* value, DType dtype) {
  // Encoding rounds by itself.
  if (value->op == Op::Round && value->dtype == dtype) value = value->arguments[0];
  return call(gpu::join("encode_", glsl_name(dtype), "({})"), Type::Bits, {value});
}

const Value* Builder::apply(Op op, Values arguments) {
  arguments = promote(std::move(arguments));
  if (arguments[0]->type == Type::Bool) {
    const std::optional<Op> on_truths = logical(op);
    op = on_truths.value_or(op);
    if (!on_truths) arguments = promote(std::move(arguments), Type::Int);
  }
  const Value* left = arguments.front();
  const Value* right = arguments.back();
  if (op == Op::Both && left->is_constant(1)) return right;
  if ((op == Op::Both || op == Op::Mul) && right->is_constant(1)) return left;
  if (is_comparison(op) && left->is_positional && right->is_positional && !left->is_float()) {
    return positional(op, left, right);
  }
  if (const Value* found = simpler(op, arguments)) return found;
  return graph_.add({op, is_comparison(op) ? Type::Bool : left->type, std::move(arguments)});
}

const Value* Builder::positional(Op op, const Value* left, const Value* right) {
  Values both = {left, right};
  if (right->type != Type::Divisor) both = promote(both);
  const bool commutes = op == Op::Add || op == Op::Mul;
  if (commutes && both[0]->op == Op::Constant) std::swap(both[0], both[1]);
  if ((commutes || op == Op::NaturalQuotient) && both[1]->is_constant(op == Op::Add ? 0 : 1)) {
    return both[0];
  }
  if ((op == Op::FlooredQuotient || op == Op::FlooredRest) && both[0]->bounds.low >= 0 &&
      both[1]->bounds.low >= 0) {
    return positional(op == Op::FlooredRest ? Op::NaturalRest : Op::NaturalQuotient, left, right);
  }
  return graph_.add({.op = op,
                     .type = is_comparison(op) ? Type::Bool : both[0]->type,
                     .arguments = both,
                     .is_positional = true,
                     .bounds = bounds_of(op, both[0]->bounds, both[1]->bounds)});
}

const Value* Builder::where(const Value* condition, const Value* chosen, const Value* otherwise) {
  condition = convert(condition, DType::Bool);
  const Values both = promote({chosen, otherwise});
  if (condition->op == Op::Constant) return both[condition->number != 0 ? 0 : 1];
  return graph_.add({Op::Where, both[0]->type, {condition, both[0], both[1]}});
}

const Value* Builder::call(std::string form, Type type, Values arguments) {
  return graph_.add(
      {.op = Op::Call, .type = type, .arguments = std::move(arguments), .name = std::move(form)});
}

const Value* Builder::library(std::string_view file, std::string name, Values arguments) {
  arguments = promote(std::move(arguments), Type::Float);
  return graph_.add({.op = Op::Library,
                     .type = arguments[0]->type,
                     .arguments = arguments,
                     .name = std::move(name),
                     .file = gpu::join("kernels/elementwise/functions/", file, ".glsl")});
}

Values Builder::reduce(const Reducer& reducer) {
  const int64_t number = std::ranges::find(graph_.reducers, reducer) - graph_.reducers.begin();
  if (number == std::ssize(graph_.reducers)) graph_.reducers.push_back(reducer);
  Values fields(reducer.fields());
  for (int field = 0; field < reducer.fields(); ++field) {
    fields[field] = graph_.add({.op = Op::Result,
                                .type = type_holding(reducer.dtype),
                                .number = number,
                                .field = field,
                                .axes = kX,
                                .phase = reducer.pass() + 1});
  }
  return fields;
}

const Value* Builder::times(const Value* value, double factor) {
  if (value->op == Op::Mul && value->arguments[1]->op == Op::Constant) {
    factor *= value->arguments[1]->real();
    value = value->arguments[0];
  }
  return std::abs(factor - 1) <= 1e-15 ? value : apply(Op::Mul, {value, real(factor, value->type)});
}

// Finds the activations that Inductor has taken apart, whose parts cost more.
const Value* Builder::simpler(Op op, const Values& arguments) {
  if (op == Op::FloatQuotient) {
    const Value* divisor = arguments[1];
    const Value* power = divisor->op == Op::Add ? beside_one(divisor->arguments) : nullptr;
    if (is_library(power, "exp") && power->arguments[0]->op == Op::Neg) {
      const Value* sigmoid = library("activation", "sigmoid", power->arguments[0]->arguments);
      return apply(Op::Mul, {sigmoid, arguments[0]});
    }
    if (arguments[0]->is_constant(1) && divisor->op == Op::Sqrt) {
      return apply(Op::Rsqrt, divisor->arguments);
    }
  }
  const Value* term = op == Op::Add ? beside_one(arguments) : nullptr;
  if (is_library(term, "erf")) {
    return times(library("gaussian", "ndtr", {times(term->arguments[0], std::numbers::sqrt2)}), 2);
  }
  if (is_library(term, "tanh")) {
    return times(library("activation", "sigmoid", {times(term->arguments[0], 2)}), 2);
  }
  return nullptr;
}

Type type_of(DType dtype) { return dtype == DType::Bool ? Type::Bool : type_holding(dtype); }

bool is_narrow(const Value* value) {
  const bool divides = value->op == Op::NaturalRest || value->op == Op::NaturalQuotient;
  if (divides && value->arguments[0]->op == Op::Axis) return true;
  return (value->type != Type::Index || value->bounds.magnitude() < kMostNarrow) &&
         std::ranges::all_of(value->arguments, is_narrow);
}

}  // namespace hekla::kernels::codegen
