#include "kernels/codegen/graph.h"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>
#include <utility>

#include "gpu/support/error.h"

namespace hekla::kernels::codegen {
namespace {

constexpr auto kTypeNames = std::to_array<std::string_view>(
    {"bool", "int", "Index", "int64_t", "float", "double", "uvec2", "Divisor"});

struct Form {
  Op op;
  std::string_view name;
  std::string_view text;
};

// The functions are GLSL's own, or those of operations.glsl and what it includes.
constexpr auto kForms = std::to_array<Form>({
    {Op::Where, "where", "{0} ? {1} : {2}"},
    {Op::RandomUniform, "random_uniform", "unit_interval(random_bits({}, 0, false))"},
    {Op::Add, "add", "{0} + {1}"},
    {Op::Sub, "sub", "{0} - {1}"},
    {Op::Mul, "mul", "{0} * {1}"},
    {Op::RoundedMul, "rounded_mul", "{0} * {1}"},
    {Op::Neg, "neg", "-{0}"},
    {Op::Equal, "eq", "{0} == {1}"},
    {Op::Less, "lt", "{0} < {1}"},
    {Op::LessEqual, "le", "{0} <= {1}"},
    {Op::Greater, "gt", "{0} > {1}"},
    {Op::GreaterEqual, "ge", "{0} >= {1}"},
    {Op::Both, "both", "{0} && {1}"},
    {Op::Either, "either", "{0} || {1}"},
    {Op::Differ, "differ", "{0} != {1}"},
    {Op::Not, "not", "!{0}"},
    {Op::BitAnd, "bit_and", "{0} & {1}"},
    {Op::BitOr, "bit_or", "{0} | {1}"},
    {Op::BitXor, "bit_xor", "{0} ^ {1}"},
    {Op::BitNot, "bit_not", "~{0}"},
    {Op::Larger, "larger", "larger({})"},
    {Op::Smaller, "smaller", "smaller({})"},
    {Op::NaturalQuotient, "natural_quotient", "natural_quotient({})"},
    {Op::NaturalRest, "natural_rest", "natural_rest({})"},
    {Op::FlooredQuotient, "floored_quotient", "floored_quotient({})"},
    {Op::FlooredRest, "floored_rest", "floored_rest({})"},
    {Op::FloatQuotient, "float_quotient", "float_quotient({})"},
    {Op::Sqrt, "precise_sqrt", "precise_sqrt({})"},
    {Op::Rsqrt, "precise_rsqrt", "precise_rsqrt({})"},
});

int latest_phase(const Values& values) {
  int phase = 0;
  for (const Value* value : values) phase = std::max(phase, value->phase);
  return phase;
}

}  // namespace

double Value::real() const {
  return is_float() ? std::bit_cast<double>(number) : static_cast<double>(number);
}

bool Value::is_constant(double wanted) const { return op == Op::Constant && real() == wanted; }

int Reducer::pass() const { return latest_phase(arguments); }

int Reducer::fields() const { return kind == "MOMENTS" ? 4 : (kind == "BEST" ? 2 : 1); }

int Effect::phase() const { return latest_phase(arguments); }

const Value* Graph::add(Value value) {
  for (const Value* argument : value.arguments) value.axes |= argument->axes;
  value.phase = std::max(value.phase, latest_phase(value.arguments));
  return &*values_.insert(std::move(value)).first;
}

Values Graph::needed_by(const Values& roots) const {
  Values found;
  std::set<const Value*> seen;
  // Chains can be thousands of values long, so this does not recurse.
  std::vector<std::pair<const Value*, bool>> pending;
  const auto visit = [&](const Values& values) {
    for (const Value* value : std::views::reverse(values)) pending.emplace_back(value, false);
  };
  visit(roots);
  while (!pending.empty()) {
    const auto [value, is_ready] = pending.back();
    pending.pop_back();
    if (is_ready) {
      found.push_back(value);
    } else if (seen.insert(value).second) {
      pending.emplace_back(value, true);
      visit(value->op == Op::Result ? reducers[value->number].arguments : value->arguments);
    }
  }
  return found;
}

Values Graph::needed() const {
  Values roots;
  for (const Effect& effect : effects) {
    roots.insert(roots.end(), effect.arguments.begin(), effect.arguments.end());
  }
  return needed_by(roots);
}

std::string_view glsl_name(Type type) { return kTypeNames[static_cast<size_t>(type)]; }

Type type_named(std::string_view name) {
  const auto found = std::ranges::find(kTypeNames, name);
  if (found == kTypeNames.end()) gpu::raise(gpu::ErrorKind::Value, "No type is called ", name);
  return static_cast<Type>(found - kTypeNames.begin());
}

Type type_holding(DType dtype) {
  if (is_floating(dtype)) return size_of(dtype) == 8 ? Type::Double : Type::Float;
  return size_of(dtype) == 8 ? Type::Long : Type::Int;
}

std::optional<Op> op_named(std::string_view name) {
  const auto found = std::ranges::find(kForms, name, &Form::name);
  return found == kForms.end() ? std::nullopt : std::optional(found->op);
}

std::string_view form_of(const Value& value) {
  if (value.op == Op::Call) return value.name;
  return std::ranges::find(kForms, value.op, &Form::op)->text;
}

}  // namespace hekla::kernels::codegen
