#include <ATen/OpMathType.h>
#include <ATen/native/SegmentReduce.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/searchsorted.h>

#include <limits>

#include "aten/core/checks.h"

namespace hekla::aten {
namespace {

using at::Tensor;
using at::native::ReductionType;
using Initial = std::optional<at::Scalar>;

Tensor offsets_of(const Tensor& lengths) { return at::constant_pad_nd(lengths.cumsum(-1), {1, 0}); }

// The segments of a tensor along `axis`. Tables have one more at each end, for the elements that
// lie before the first offset or after the last.
class Segments {
 public:
  Segments(const Tensor& data, const Tensor& offsets, int64_t axis)
      : axis_(axis), table_sizes_(data.sizes()), lengths_(offsets.diff()) {
    check_floating(data);
    TORCH_CHECK(at::isIntegralType(offsets.scalar_type(), false) && offsets.dim() == axis + 1 &&
                    offsets.size(axis) > 0,
                "segment_reduce: lengths or offsets must be integers, with axis as their last "
                "dimension");
    at::DimVector sizes(data.sizes().slice(0, axis + 1));
    const Tensor places = at::arange(data.size(axis), offsets.options()).expand(sizes).contiguous();
    owners_ = at::searchsorted(offsets.contiguous(), places, /*out_int32=*/false, /*right=*/true);
    while (owners_.dim() < data.dim()) {
      owners_.unsqueeze_(-1);
      lengths_.unsqueeze_(-1);
    }
    owners_ = owners_.expand_as(data);
    table_sizes_[axis] = offsets.size(axis) + 1;
  }

  [[nodiscard]] const Tensor& lengths() const { return lengths_; }

  [[nodiscard]] Tensor reduce(const Tensor& data, const char* how, const at::Scalar& start) const {
    const Tensor values = data.to(at::toOpMathType(data.scalar_type()));
    const Tensor table = values.new_full(table_sizes_, start);
    return table.scatter_reduce_(axis_, owners_, values, how).slice(axis_, 1, -1);
  }

  // Gives each element its segment's value, or zero.
  [[nodiscard]] Tensor spread(const Tensor& values) const {
    const Tensor table = values.new_zeros(table_sizes_);
    table.slice(axis_, 1, -1).copy_(values);
    return table.gather(axis_, owners_);
  }

 private:
  int64_t axis_;
  at::DimVector table_sizes_;
  Tensor lengths_;
  Tensor owners_;
};

Tensor reduce(const Segments& segments, ReductionType reduction, const Tensor& data,
              const Initial& initial) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (reduction) {
    case ReductionType::MAX:
      return segments.reduce(data, "amax", initial.value_or(-kInfinity));
    case ReductionType::MIN:
      return segments.reduce(data, "amin", initial.value_or(kInfinity));
    case ReductionType::PROD:
      return segments.reduce(data, "prod", initial.value_or(1));
    case ReductionType::SUM:
      return segments.reduce(data, "sum", initial.value_or(0));
    default:
      // An empty segment keeps the initial value, and without one is NaN.
      return segments.reduce(data, "sum", initial.value_or(0))
          .div(initial ? segments.lengths().clamp_min(1) : segments.lengths());
  }
}

// The product of the other elements of each segment, without dividing by a zero or a NaN.
Tensor other_factors(const Segments& segments, const Tensor& data, const Initial& initial) {
  const Tensor is_zero = data.eq(0);
  const Tensor is_nan = data.isnan();
  const Tensor plain = data.masked_fill(is_zero.logical_or(is_nan), 1);
  const auto is_among_others = [&](const Tensor& flags) {
    return segments.spread(segments.reduce(flags.to(at::kFloat), "sum", 0)).gt(flags);
  };
  return segments.spread(segments.reduce(plain, "prod", initial.value_or(1)))
      .div_(plain)
      .masked_fill_(is_among_others(is_zero), 0)
      .masked_fill_(is_among_others(is_nan), std::numeric_limits<double>::quiet_NaN());
}

Tensor by_offsets(ReductionType reduction, const Tensor& data, const Tensor& offsets, int64_t axis,
                  const Initial& initial) {
  return reduce(Segments(data, offsets, axis), reduction, data, initial)
      .to(data.dtype())
      .contiguous();
}

Tensor by_offsets_backward(const Tensor& gradient, const Tensor& output, const Tensor& data,
                           ReductionType reduction, const Tensor& offsets, int64_t axis,
                           const Initial& initial) {
  const Segments segments(data, offsets, axis);
  if (reduction == ReductionType::MEAN) return segments.spread(gradient.div(segments.lengths()));
  Tensor shares = segments.spread(gradient);
  if (reduction == ReductionType::SUM) return shares;
  if (reduction == ReductionType::PROD) return shares.mul_(other_factors(segments, data, initial));
  const Tensor wins = data.eq(segments.spread(output)).logical_or_(data.isnan());
  const Tensor ties = segments.spread(segments.reduce(wins.to(at::kFloat), "sum", 0));
  // PyTorch divides a gradient among ties only where it is positive.
  return shares.div_(ties.where(shares.gt(0), 1)).masked_fill_(wins.logical_not(), 0);
}

Tensor by_lengths(ReductionType reduction, const Tensor& data, const Tensor& lengths, int64_t axis,
                  const Initial& initial) {
  return by_offsets(reduction, data, offsets_of(lengths), axis, initial);
}

Tensor by_lengths_backward(const Tensor& gradient, const Tensor& output, const Tensor& data,
                           ReductionType reduction, const Tensor& lengths, int64_t axis,
                           const Initial& initial) {
  return by_offsets_backward(gradient, output, data, reduction, offsets_of(lengths), axis, initial);
}

}  // namespace
}  // namespace hekla::aten

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(_segment_reduce_offsets_stub, &hekla::aten::by_offsets)
REGISTER_PRIVATEUSE1_DISPATCH(_segment_reduce_lengths_stub, &hekla::aten::by_lengths)
REGISTER_PRIVATEUSE1_DISPATCH(_segment_reduce_offsets_backward_stub,
                              &hekla::aten::by_offsets_backward)
REGISTER_PRIVATEUSE1_DISPATCH(_segment_reduce_lengths_backward_stub,
                              &hekla::aten::by_lengths_backward)

}  // namespace at::native
