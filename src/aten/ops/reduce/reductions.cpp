#include "generated/reductions.h"

#include <ATen/ops/logsumexp_native.h>
#include <c10/core/DefaultDtype.h>

#include <algorithm>
#include <limits>

#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "gpu/support/error.h"
#include "kernels/reduce/reductions.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using kernels::Axes;
using kernels::Extreme;
using kernels::Spread;
using OptionalType = std::optional<at::ScalarType>;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Axes axis_or_all(std::optional<int64_t> dim, const Tensor& self) {
  return dim ? axes_of(*dim, self) : Axes::all();
}

// For all and any, an empty list reduces nothing.
Axes listed_axes(at::OptionalIntArrayRef dims, const Tensor& self) {
  return dims && dims->empty() ? Axes() : axes_of(dims, self);
}

at::ScalarType accumulating_type(const Tensor& self, OptionalType dtype) {
  return dtype.value_or(c10::isIntegralType(self.scalar_type(), /*includeBool=*/true)
                            ? at::kLong
                            : self.scalar_type());
}

using Reduction = void (*)(const kernels::View&, const kernels::View&, Axes);

// Reduces in the dtype of `out`. `on_pairs` serves for a complex one, and is given its parts.
void accumulate(Reduction on_reals, Reduction on_pairs, const Tensor& out, const Tensor& self,
                Axes axes) {
  if (out.is_complex()) {
    on_pairs(pairs_of(out), pairs_of(self.to(out.scalar_type())),
             axes.without(static_cast<int>(self.dim())));
  } else {
    on_reals(view_of(out), view_of(self.is_complex() ? self.to(out.scalar_type()) : self), axes);
  }
}

Tensor& extreme_of_all(Extreme which, const Tensor& self, Tensor& out) {
  TORCH_CHECK(self.numel() > 0, which == Extreme::Least ? "min" : "max",
              "(): Expected reduction dim to be specified for input.numel() == 0. Specify the "
              "reduction dim with the 'dim' argument.");
  TORCH_CHECK(c10::canCast(self.scalar_type(), out.scalar_type()), "result type ",
              self.scalar_type(), " can't be cast to the desired output type ", out.scalar_type());
  prepare_out(out, self, {}, out.scalar_type());
  kernels::extreme(which, view_of(out), view_of(self), Axes::all());
  return out;
}

// The variance of complex numbers is the sum of their parts' variances.
void complex_spread(Spread kind, const Tensor& out, const Tensor& means, const Tensor& self,
                    Axes axes, double divisor) {
  const Tensor parts = new_tensor(self, out.sizes(), c10::toComplexType(out.scalar_type()));
  kernels::spread(Spread::Variance, pairs_of(parts),
                  means.defined() ? std::optional(pairs_of(means)) : std::nullopt, pairs_of(self),
                  axes.without(static_cast<int>(self.dim())), divisor);
  kernels::sum(view_of(out), pairs_of(parts), Axes::from(static_cast<int>(out.dim())));
  if (kind == Spread::Deviation) out.sqrt_();
}

// Fills `out` if it is defined, and returns the spread and, if asked, the mean.
std::tuple<Tensor, Tensor> spread(Spread kind, const Tensor& self, at::OptionalIntArrayRef dims,
                                  const std::optional<at::Scalar>& correction, bool keepdim,
                                  bool wants_mean, Tensor out = {}) {
  TORCH_CHECK(self.is_floating_point() || self.is_complex(),
              "std and var only support floating point and complex dtypes");
  const Axes axes = axes_of(dims, self);
  const at::DimVector shape = reduced_shape(self, axes, keepdim);
  if (out.defined() && out.is_complex()) {
    prepare_out(out, self, shape, out.scalar_type());
    return {out.copy_(std::get<0>(spread(kind, self, dims, correction, keepdim, false))), {}};
  }
  if (out.defined()) {
    TORCH_CHECK(out.is_floating_point(), "result type ", self.scalar_type(),
                " can't be cast to the desired output type ", out.scalar_type());
    prepare_out(out, self, shape, out.scalar_type());
  } else {
    out = new_tensor(self, shape, c10::toRealValueType(self.scalar_type()));
  }
  const Tensor means = wants_mean ? new_tensor(self, shape) : Tensor();
  const double freedom =
      static_cast<double>(slice_length(self, axes)) - correction.value_or(1).toDouble();
  if (freedom <= 0) {
    TORCH_WARN(kind == Spread::Variance ? "var" : "std", wants_mean ? "_mean" : "",
               "(): degrees of freedom is <= 0. Correction should be strictly less than the "
               "reduction factor (input numel divided by output numel).");
  }
  const double divisor = std::max(freedom, 0.0);
  if (self.numel() == 0) {
    out.fill_(kNan);
    if (wants_mean) means.fill_(self.is_complex() ? at::Scalar(c10::complex(kNan, kNan)) : kNan);
  } else if (self.is_complex()) {
    complex_spread(kind, out, means, self, axes, divisor);
  } else {
    kernels::spread(kind, view_of(out), optional_view_of(means), view_of(self), axes, divisor);
  }
  return {out, means};
}

void vector_norm(const Tensor& out, const Tensor& self, at::OptionalIntArrayRef dims,
                 double order) {
  if (self.numel() == 0) {
    out.fill_(order < 0 ? std::numeric_limits<double>::infinity() : 0);
  } else {
    kernels::vector_norm(view_of(out), view_of(self.is_complex() ? self.abs() : self),
                         axes_of(dims, self), order);
  }
}

}  // namespace

void sum_IntList_out(const Tensor& self, at::OptionalIntArrayRef dims, bool /*keepdim*/,
                     OptionalType /*dtype*/, const Tensor& out) {
  accumulate(kernels::sum, kernels::sum, out, self, axes_of(dims, self));
}

Tensor& nansum_out(const Tensor& self, at::OptionalIntArrayRef dims, bool keepdim,
                   OptionalType dtype, Tensor& out) {
  const Axes axes = axes_of(dims, self);
  prepare_out(out, self, reduced_shape(self, axes, keepdim), dtype.value_or(out.scalar_type()));
  const bool drops_before_cast = self.is_floating_point() && !out.is_floating_point();
  kernels::nan_sum(view_of(out), view_of(drops_before_cast ? self.nan_to_num() : self), axes);
  return out;
}

Tensor nansum(const Tensor& self, at::OptionalIntArrayRef dims, bool keepdim, OptionalType dtype) {
  Tensor out = new_tensor(self, {0}, accumulating_type(self, dtype));
  return nansum_out(self, dims, keepdim, dtype, out);
}

void mean_out(const Tensor& self, at::OptionalIntArrayRef dims, bool /*keepdim*/,
              OptionalType /*dtype*/, const Tensor& out) {
  if (!out.is_complex()) check_floating(out, "mean");
  accumulate(kernels::mean, kernels::mean, out, self, axes_of(dims, self));
}

Tensor prod(const Tensor& self, OptionalType dtype) {
  Tensor out = new_tensor(self, {}, accumulating_type(self, dtype));
  accumulate(kernels::multiply_out, kernels::multiply_out_complex, out, self, Axes::all());
  return out;
}

void prod_int_out(const Tensor& self, int64_t dim, bool /*keepdim*/, OptionalType /*dtype*/,
                  const Tensor& out) {
  accumulate(kernels::multiply_out, kernels::multiply_out_complex, out, self, axes_of(dim, self));
}

void linalg_vector_norm_out(const Tensor& self, const at::Scalar& order,
                            at::OptionalIntArrayRef dims, bool /*keepdim*/, OptionalType /*dtype*/,
                            const Tensor& out) {
  vector_norm(out, self, dims, order.toDouble());
}

void norm_out(const Tensor& self, at::OptionalScalarRef order, at::IntArrayRef dims,
              bool /*keepdim*/, const Tensor& out) {
  check_floating(out, "norm");
  vector_norm(out, self, dims, order.has_value() ? order.get().toDouble() : 2);
}

void norm_dtype_out(const Tensor& self, at::OptionalScalarRef order, at::IntArrayRef dims,
                    bool keepdim, at::ScalarType /*dtype*/, const Tensor& out) {
  norm_out(self, order, dims, keepdim, out);
}

Tensor logsumexp(const Tensor& self, at::IntArrayRef dims, bool keepdim) {
  if (self.is_complex()) return at::native::logsumexp(self, dims, keepdim);
  const Axes axes = axes_of(dims, self);
  Tensor out = new_tensor(
      self, reduced_shape(self, axes, keepdim),
      self.is_floating_point() ? self.scalar_type() : c10::get_default_dtype_as_scalartype());
  kernels::log_sum_exp(view_of(out), view_of(self), axes);
  return out;
}

Tensor count_nonzero_dim_IntList(const Tensor& self, at::IntArrayRef dims) {
  const Axes axes = axes_of(dims, self);
  Tensor out = new_tensor(self, reduced_shape(self, axes, false), at::kLong);
  kernels::count_nonzero(view_of(out), view_of(as_truth(self)), axes);
  return out;
}

void all_all_out(const Tensor& self, const Tensor& out) { all_dims_out(self, {}, false, out); }

void all_out(const Tensor& self, int64_t dim, bool keepdim, const Tensor& out) {
  all_dims_out(self, dim, keepdim, out);
}

void all_dims_out(const Tensor& self, at::OptionalIntArrayRef dims, bool /*keepdim*/,
                  const Tensor& out) {
  kernels::all_nonzero(view_of(out), view_of(as_truth(self)), listed_axes(dims, self));
}

void any_all_out(const Tensor& self, const Tensor& out) { any_dims_out(self, {}, false, out); }

void any_out(const Tensor& self, int64_t dim, bool keepdim, const Tensor& out) {
  any_dims_out(self, dim, keepdim, out);
}

void any_dims_out(const Tensor& self, at::OptionalIntArrayRef dims, bool /*keepdim*/,
                  const Tensor& out) {
  kernels::any_nonzero(view_of(out), view_of(as_truth(self)), listed_axes(dims, self));
}

bool equal(const Tensor& self, const Tensor& other) {
  if (self.sizes() != other.sizes()) return false;
  if (self.numel() == 0) return true;
  const at::ScalarType type = c10::promoteTypes(self.scalar_type(), other.scalar_type());
  const Tensor differs = new_tensor(self, {}, at::kBool);
  const auto values_of = [](const Tensor& each) {
    return each.is_complex() ? pairs_of(each) : view_of(each);
  };
  kernels::any_unequal(view_of(differs), values_of(self.to(type)), values_of(other.to(type)));
  return !differs.item<bool>();
}

Tensor trace(const Tensor& self) {
  TORCH_CHECK(self.dim() == 2, "trace: expected a matrix, but got tensor with dim ", self.dim());
  return self.diagonal().sum();
}

void amin_out(const Tensor& self, at::IntArrayRef dims, bool /*keepdim*/, const Tensor& out) {
  kernels::extreme(Extreme::Least, view_of(out), view_of(self), axes_of(dims, self));
}

void amax_out(const Tensor& self, at::IntArrayRef dims, bool /*keepdim*/, const Tensor& out) {
  kernels::extreme(Extreme::Greatest, view_of(out), view_of(self), axes_of(dims, self));
}

void aminmax_out(const Tensor& self, std::optional<int64_t> dim, bool /*keepdim*/,
                 const Tensor& least, const Tensor& greatest) {
  kernels::both_extremes(view_of(least), view_of(greatest), view_of(self), axis_or_all(dim, self));
}

Tensor min(const Tensor& self) {
  Tensor out = new_tensor(self, {});
  return min_unary_out(self, out);
}

Tensor max(const Tensor& self) {
  Tensor out = new_tensor(self, {});
  return max_unary_out(self, out);
}

Tensor& min_unary_out(const Tensor& self, Tensor& out) {
  return extreme_of_all(Extreme::Least, self, out);
}

Tensor& max_unary_out(const Tensor& self, Tensor& out) {
  return extreme_of_all(Extreme::Greatest, self, out);
}

void min_dim_min(const Tensor& self, int64_t dim, bool /*keepdim*/, const Tensor& values,
                 const Tensor& indices) {
  kernels::locate_extreme(Extreme::Least, view_of(values), view_of(indices), view_of(self),
                          axes_of(dim, self));
}

void max_dim_max(const Tensor& self, int64_t dim, bool /*keepdim*/, const Tensor& values,
                 const Tensor& indices) {
  kernels::locate_extreme(Extreme::Greatest, view_of(values), view_of(indices), view_of(self),
                          axes_of(dim, self));
}

void argmin_out(const Tensor& self, std::optional<int64_t> dim, bool /*keepdim*/,
                const Tensor& out) {
  kernels::locate_extreme(Extreme::Least, {}, view_of(out), view_of(self), axis_or_all(dim, self));
}

void argmax_out(const Tensor& self, std::optional<int64_t> dim, bool /*keepdim*/,
                const Tensor& out) {
  kernels::locate_extreme(Extreme::Greatest, {}, view_of(out), view_of(self),
                          axis_or_all(dim, self));
}

Tensor var_correction(const Tensor& self, at::OptionalIntArrayRef dims,
                      const std::optional<at::Scalar>& correction, bool keepdim) {
  return std::get<0>(spread(Spread::Variance, self, dims, correction, keepdim, false));
}

Tensor& var_correction_out(const Tensor& self, at::OptionalIntArrayRef dims,
                           const std::optional<at::Scalar>& correction, bool keepdim, Tensor& out) {
  spread(Spread::Variance, self, dims, correction, keepdim, false, out);
  return out;
}

std::tuple<Tensor, Tensor> var_mean_correction(const Tensor& self, at::OptionalIntArrayRef dims,
                                               const std::optional<at::Scalar>& correction,
                                               bool keepdim) {
  return spread(Spread::Variance, self, dims, correction, keepdim, true);
}

Tensor std_correction(const Tensor& self, at::OptionalIntArrayRef dims,
                      const std::optional<at::Scalar>& correction, bool keepdim) {
  return std::get<0>(spread(Spread::Deviation, self, dims, correction, keepdim, false));
}

Tensor& std_correction_out(const Tensor& self, at::OptionalIntArrayRef dims,
                           const std::optional<at::Scalar>& correction, bool keepdim, Tensor& out) {
  spread(Spread::Deviation, self, dims, correction, keepdim, false, out);
  return out;
}

std::tuple<Tensor, Tensor> std_mean_correction(const Tensor& self, at::OptionalIntArrayRef dims,
                                               const std::optional<at::Scalar>& correction,
                                               bool keepdim) {
  return spread(Spread::Deviation, self, dims, correction, keepdim, true);
}

}  // namespace hekla::aten::ops
