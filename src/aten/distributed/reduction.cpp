#include "aten/distributed/reduction.h"

#include <ATen/ops/view_as_real.h>

#include <array>
#include <limits>
#include <utility>

namespace hekla::aten::distributed {
namespace {

using Op = c10d::ReduceOp;

constexpr int64_t kSignBit = std::numeric_limits<int64_t>::min();

// The same memory as real numbers that PyTorch can compute with.
at::Tensor real_view(const at::Tensor& tensor) {
  if (tensor.is_complex()) return at::view_as_real(tensor);
  return tensor.scalar_type() == at::kUInt64 ? tensor.view(at::kLong) : tensor;
}

bool is_defined_for(Reduction::Operation operation, at::ScalarType dtype) {
  const bool is_integral = at::isIntegralType(dtype, /*includeBool=*/true);
  const bool is_real = is_integral || at::isFloatingType(dtype);
  if (!is_real && !at::isComplexType(dtype)) return false;
  switch (operation) {
    case Op::SUM:
      return true;
    case Op::AVG:
      return dtype != at::kBool && dtype != at::kUInt64;
    case Op::PREMUL_SUM:
      return !is_integral;
    case Op::PRODUCT:
    case Op::MIN:
    case Op::MAX:
      return is_real;
    case Op::BAND:
    case Op::BOR:
    case Op::BXOR:
      return is_integral;
    default:
      return false;
  }
}

}  // namespace

Reduction::Reduction(c10d::ReduceOp op, at::ScalarType dtype, int ranks)
    : op_(std::move(op)), dtype_(dtype), ranks_(ranks) {
  TORCH_CHECK_TYPE(is_defined_for(op_.op_, dtype), "ReduceOp.", name(), " is not defined for ",
                   dtype, " tensors. Convert them to another dtype.");
  TORCH_CHECK_VALUE(op_.op_ != Op::PREMUL_SUM || op_.supplement_,
                    "ReduceOp.PREMUL_SUM needs a factor.");
}

const char* Reduction::name() const {
  constexpr std::array kNames{"SUM",  "AVG", "PRODUCT", "MIN",       "MAX",
                              "BAND", "BOR", "BXOR",    "PREMUL_SUM"};
  return op_.op_ < kNames.size() ? kNames[op_.op_] : "UNUSED";
}

Reduction::Operation Reduction::operation() const {
  if (dtype_ == at::kBool && op_.op_ == Op::SUM) return Op::MAX;
  return op_.op_ == Op::AVG || op_.op_ == Op::PREMUL_SUM ? Op::SUM : op_.op_;
}

at::ScalarType Reduction::term_dtype(at::ScalarType real) const {
  // An average fits its dtype even where the sum does not.
  const bool needs_headroom = op_.op_ == Op::AVG;
  if (at::isFloatingType(real)) {
    return at::elementSize(real) <= (needs_headroom ? 2U : 1U) ? at::kFloat : real;
  }
  if (needs_headroom || real == at::kUInt32) return at::kLong;
  if (real == at::kShort || real == at::kUInt16) return at::kInt;
  return real == at::kBool ? at::kByte : real;
}

// That gives unsigned numbers their order when they are read as signed.
bool Reduction::flips_sign_bit() const {
  return dtype_ == at::kUInt64 && (op_.op_ == Op::MIN || op_.op_ == Op::MAX);
}

at::Tensor Reduction::encode(const at::Tensor& tensor) const {
  const at::Tensor real = real_view(tensor);
  at::Tensor term = real.to(term_dtype(real.scalar_type()));
  if (flips_sign_bit()) return term.bitwise_xor(kSignBit);
  if (op_.op_ != Op::PREMUL_SUM) return term;
  const auto& factor = static_cast<const c10d::NCCLPreMulSumSupplement&>(*op_.supplement_);
  if (!factor.tensor_factor.defined()) return term.mul(factor.double_factor);
  return term.mul(factor.tensor_factor.reshape({})).to(term.scalar_type());
}

at::Tensor Reduction::combine(const at::Tensor& terms) const {
  switch (operation()) {
    case Op::SUM:
      return terms.sum(0, /*keepdim=*/false, terms.scalar_type());
    case Op::PRODUCT:
      return terms.prod(0, /*keepdim=*/false, terms.scalar_type());
    case Op::MIN:
      return terms.amin(0);
    case Op::MAX:
      return terms.amax(0);
    default:
      break;
  }
  at::Tensor total = terms[0];
  for (int64_t rank = 1; rank < terms.size(0); ++rank) {
    total = op_.op_ == Op::BAND  ? total.bitwise_and(terms[rank])
            : op_.op_ == Op::BOR ? total.bitwise_or(terms[rank])
                                 : total.bitwise_xor(terms[rank]);
  }
  return total;
}

void Reduction::decode(const at::Tensor& result, const at::Tensor& total) const {
  if (flips_sign_bit()) total.bitwise_xor_(kSignBit);
  if (op_.op_ == Op::AVG && total.is_floating_point()) total.div_(ranks_);
  if (op_.op_ == Op::AVG && !total.is_floating_point()) total.div_(ranks_, "trunc");
  if (total.is_alias_of(result)) return;
  const at::Tensor real = real_view(result);
  real.copy_(total.reshape(real.sizes()));
}

}  // namespace hekla::aten::distributed
