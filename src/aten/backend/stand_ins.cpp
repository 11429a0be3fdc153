#include "aten/backend/stand_ins.h"

#include <ATen/ScalarOps.h>
#include <ATen/native/Resize.h>
#include <ATen/native/TypeProperties.h>
#include <c10/core/DefaultDtype.h>

#include <algorithm>
#include <limits>
#include <ranges>
#include <string_view>

#include "aten/core/conversions.h"

namespace hekla::aten {
namespace {

using at::ScalarType;
using at::Tensor;

// What an operator asks of its operands' values.
enum class Need : uint8_t {
  Bits,       // Its result is the same if their top bit is read as a sign.
  Order,      // It only compares them, and perhaps returns some of them.
  Magnitude,  // Anything else on integers. int64 cannot stand in for uint64.
  Reals,      // It makes them floating.
};

struct Family {
  Need need;
  bool keeps_dtype;  // Its first result has the operands' dtype.
  std::string_view names;
};

constexpr std::array kFamilies{
    Family{Need::Bits, true,
           "add sub rsub mul neg bitwise_and bitwise_or bitwise_xor bitwise_not where masked_fill "
           "tril triu eye random unique_consecutive unique_dim_consecutive"},
    Family{Need::Bits, false,
           "eq ne equal isnan any all sum prod cumsum cumprod nonzero count_nonzero logical_and "
           "logical_or logical_xor logical_not"},
    Family{Need::Order, true, "sort topk _unique _unique2 unique_dim max min amax amin"},
    Family{Need::Order, false, "argmax argmin"},
    Family{Need::Magnitude, true,
           "abs sign maximum minimum clamp clamp_min clamp_max floor_divide remainder fmod "
           "bitwise_left_shift bitwise_right_shift __lshift __rshift __ilshift __irshift"},
    Family{Need::Magnitude, false, "lt le gt ge"},
    Family{
        Need::Reals, true,
        "div reciprocal sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan "
        "atan2 sinh cosh tanh asinh acosh atanh sinc sigmoid logit erf erfc erfinv lgamma digamma "
        "polygamma i0 xlogy copysign"},
};

const Family* family_of(const c10::FunctionSchema& schema) {
  std::string_view name = schema.name();
  name.remove_prefix(name.rfind(':') + 1);
  while (name.ends_with('_')) name.remove_suffix(1);
  if (name.starts_with("special_")) name = "sqrt";
  if (name == "div" && schema.argumentIndexWithName("rounding_mode")) return nullptr;
  const auto found = std::ranges::find_if(kFamilies, [&](const Family& family) {
    return std::ranges::any_of(std::views::split(family.names, ' '),
                               [&](auto word) { return std::ranges::equal(word, name); });
  });
  return found == kFamilies.end() ? nullptr : &*found;
}

bool is_written(const c10::Argument& argument) {
  return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

bool holds_tensor(const c10::IValue& value) {
  return value.isTensor() && value.toTensor().defined();
}

// The dtype that PyTorch promotes the operands to. Masks, and `out` unless it is alone, are left
// out.
ScalarType promoted_type(const c10::FunctionSchema& schema, const torch::jit::Stack& stack) {
  at::native::ResultTypeState state;
  ScalarType last = ScalarType::Undefined;
  for (size_t index = 0; index < stack.size(); ++index) {
    const c10::Argument& argument = schema.arguments()[index];
    if (holds_tensor(stack[index])) {
      last = stack[index].toTensor().scalar_type();
      if (argument.is_out() || last == at::kBool) continue;
      state = at::native::update_result_type_state(stack[index].toTensor(), state);
    } else if (argument.name() == "other" && stack[index].isScalar()) {
      state = at::native::update_result_type_state(stack[index].toScalar(), state);
    }
  }
  const ScalarType type = at::native::result_type(state);
  return type == ScalarType::Undefined ? last : type;
}

class StandIns {
 public:
  StandIns(const Family& family, ScalarType promoted)
      : is_flipped_(family.need == Need::Order && promoted == at::kUInt64), promoted_(promoted) {
    if (family.need == Need::Reals && c10::isIntegralType(promoted, /*includeBool=*/true)) {
      promoted_ = c10::get_default_dtype_as_scalartype();
    }
    if (is_only_stored(promoted_)) {
      computed_ = c10::isFloatingType(promoted_) ? at::kFloat : at::kLong;
    } else {
      computed_ = promoted_;
    }
  }

  [[nodiscard]] ScalarType promoted() const { return promoted_; }
  [[nodiscard]] ScalarType computed() const { return computed_; }

  // A Python integer wraps around, as it does when PyTorch converts it.
  [[nodiscard]] at::Scalar number_for(const at::Scalar& number) const {
    if (!c10::isBarebonesUnsignedType(promoted_) || !number.isIntegral(false)) return number;
    const uint64_t bits = number.type() == at::kUInt64 ? number.toUInt64() : number.toLong();
    return static_cast<int64_t>(bits & largest());
  }

  [[nodiscard]] Tensor tensor_for(const Tensor& tensor) const {
    if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) {
      const at::Scalar number = number_for(tensor.item());
      if (number.type() != at::kUInt64) return at::native::wrapped_scalar_tensor(number);
    }
    return is_only_stored(tensor.scalar_type()) ? flipped(tensor.to(computed_)) : tensor;
  }

  [[nodiscard]] Tensor restored(const Tensor& result, ScalarType type) const {
    return (type == at::kUInt64 ? flipped(result) : result).to(type);
  }

  [[nodiscard]] uint64_t largest() const {
    return ~uint64_t{0} >> (64 - 8 * elementSize(promoted_));
  }

 private:
  // With their top bit inverted, unsigned integers sort as signed ones.
  [[nodiscard]] Tensor flipped(const Tensor& tensor) const {
    return is_flipped_ ? tensor.bitwise_xor(std::numeric_limits<int64_t>::min()) : tensor;
  }

  bool is_flipped_;
  ScalarType promoted_;
  ScalarType computed_;
};

// random_ checks its bounds against the dtype that it is given.
bool has_bounds_within(const torch::jit::Stack& stack, uint64_t largest) {
  return std::ranges::all_of(stack, [&](const c10::IValue& value) {
    if (!value.isInt() || value.toInt() == 0) return true;
    return value.toInt() > 0 && static_cast<uint64_t>(value.toInt() - 1) <= largest;
  });
}

// A real function may be asked to store into a complex `out`. PyTorch refuses that for heaviside.
bool try_with_real_result(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  const auto is_complex = [](const c10::IValue& value) {
    return value.isComplexDouble() || (holds_tensor(value) && value.toTensor().is_complex());
  };
  if (!op.hasTag(at::Tag::pointwise) || !op.schema().arguments().back().is_out() ||
      op.schema().returns().size() != 1 || !is_complex(stack.back()) ||
      std::ranges::count_if(stack, is_complex) != 1 || op.schema().name() == "aten::heaviside") {
    return false;
  }
  const Tensor out = stack.back().toTensor();
  const Tensor real = out.new_empty({0}, c10::toRealValueType(out.scalar_type()));
  stack.back() = real;
  op.callBoxed(stack);
  at::native::resize_output(out, real.sizes());
  stack.back() = out.copy_(real);
  return true;
}

}  // namespace

bool try_with_stand_ins(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  if (try_with_real_result(op, stack)) return true;
  const c10::FunctionSchema& schema = op.schema();
  const Family* family = family_of(schema);
  const auto is_stored = [](const c10::IValue& value) {
    return holds_tensor(value) && is_only_stored(value.toTensor().scalar_type());
  };
  if (family == nullptr || std::ranges::none_of(stack, is_stored)) return false;
  const StandIns stand_ins(*family, promoted_type(schema, stack));
  const ScalarType promoted = stand_ins.promoted();
  if (family->need == Need::Magnitude && promoted == at::kUInt64) return false;
  // A sum of integers is in int64 unless another dtype is asked for.
  if (const auto dtype = schema.argumentIndexWithName("dtype")) {
    const ScalarType asked = stack[*dtype].toOptional<ScalarType>().value_or(at::kLong);
    if (asked != at::kLong || stand_ins.computed() != at::kLong) return false;
  }
  if (schema.name() == "aten::random_" &&
      (stand_ins.computed() != at::kLong || !has_bounds_within(stack, stand_ins.largest()))) {
    return false;
  }

  torch::jit::Stack operands = stack;
  for (size_t index = 0; index < stack.size(); ++index) {
    if (holds_tensor(stack[index])) {
      operands[index] = stand_ins.tensor_for(stack[index].toTensor());
    } else if (schema.arguments()[index].type()->kind() == c10::TypeKind::NumberType) {
      operands[index] = stand_ins.number_for(stack[index].toScalar());
    }
    if (is_stored(stack[index]) && is_written(schema.arguments()[index])) {
      const ScalarType type = stack[index].toTensor().scalar_type();
      TORCH_CHECK(c10::canCast(promoted, type), "result type ", promoted,
                  " can't be cast to the desired output type ", type);
    }
  }
  torch::jit::Stack results = operands;
  op.callBoxed(results);

  for (size_t index = 0; index < stack.size(); ++index) {
    if (!is_stored(stack[index]) || !is_written(schema.arguments()[index])) continue;
    const Tensor& out = stack[index].toTensor();
    at::native::resize_output(out, operands[index].toTensor().sizes());
    out.copy_(stand_ins.restored(operands[index].toTensor(), out.scalar_type()));
  }
  if (family->keeps_dtype && !schema.is_mutable()) {
    results[0] = stand_ins.restored(results[0].toTensor(), promoted);
  }
  stack = std::move(results);
  return true;
}

}  // namespace hekla::aten
