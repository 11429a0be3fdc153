#include "generated/scans.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/ops/logaddexp.h>
#include <ATen/ops/view_as_real.h>

#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "kernels/scan/nonzero.h"
#include "kernels/scan/scan.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using kernels::Extreme;
using kernels::Scan;

// Doubles the span that each element covers, step by step.
void scan_by_doubling(const Tensor& values, int dim, const auto& combine) {
  for (int64_t span = 1; span < values.size(dim); span *= 2) {
    const Tensor later = values.slice(dim, span);
    later.copy_(combine(values.slice(dim, 0, -span), later));
  }
}

// A span's product may overflow where no running product does. So each factor is divided by a power
// of two that keeps the running product near one, and the results are multiplied back.
void complex_product(const Tensor& values, int dim) {
  const Tensor parts = at::view_as_real(values);
  const auto times_powers = [&](const Tensor& exponents) {
    const double most = values.scalar_type() == at::kComplexDouble ? 2040 : 250;
    const Tensor whole = exponents.clamp(-most, most).unsqueeze(-1);
    const Tensor half = whole.div(2).floor_();
    parts.mul_(half.exp2()).mul_(whole.sub(half).exp2_());
  };
  const Tensor exponents =
      values.abs().log2_().nan_to_num_(0, 0, 0).cumsum(dim, at::kDouble).round_();
  const Tensor steps = exponents.neg();
  steps.slice(dim, 1).add_(exponents.slice(dim, 0, -1));
  times_powers(steps);
  scan_by_doubling(values, dim,
                   [](const Tensor& earlier, const Tensor& later) { return earlier.mul(later); });
  times_powers(exponents);
}

void complex_scan(Scan kind, const Tensor& self, int dim, const Tensor& out) {
  out.copy_(self);
  if (out.dim() == 0) return;
  if (kind == Scan::Sum) {
    kernels::scan(kind, pairs_of(out), pairs_of(out), dim);
  } else if (kind == Scan::Product) {
    complex_product(out, dim);
  } else {
    scan_by_doubling(out, dim, at::logaddexp);
  }
}

void scan(Scan kind, const Tensor& self, int64_t dim, const Tensor& out) {
  at::assert_no_internal_overlap(out);
  const Tensor input = out.is_same(self) ? self : apart_from(self, out);
  if (out.is_complex()) {
    complex_scan(kind, input, wrap_dim(dim, self), out);
  } else {
    kernels::scan(kind, rows_of(out),
                  rows_of(self.is_complex() ? self.to(out.scalar_type()) : input),
                  wrap_dim(dim, self));
  }
}

}  // namespace

void cumsum_out(const Tensor& self, int64_t dim, std::optional<at::ScalarType> /*dtype*/,
                const Tensor& out) {
  scan(Scan::Sum, self, dim, out);
}

void cumprod_out(const Tensor& self, int64_t dim, std::optional<at::ScalarType> /*dtype*/,
                 const Tensor& out) {
  scan(Scan::Product, self, dim, out);
}

Tensor& _logcumsumexp_out(const Tensor& self, int64_t dim, Tensor& out) {
  if (!self.is_complex()) check_floating(self, "logcumsumexp");
  prepare_out(out, self, self.sizes(), self.scalar_type());
  if (self.scalar_type() == at::kComplexFloat) {
    // Each step of a complex scan rounds its result.
    return out.copy_(ops::_logcumsumexp(self.to(at::kComplexDouble), dim));
  }
  scan(Scan::LogSumExp, self, dim, out);
  return out;
}

Tensor _logcumsumexp(const Tensor& self, int64_t dim) {
  Tensor out = new_tensor(self, self.sizes());
  return _logcumsumexp_out(self, dim, out);
}

void _cummin_helper(const Tensor& self, Tensor& values, Tensor& indices, int64_t dim) {
  prepare_out(values, indices, self, self.sizes());
  kernels::scan_extreme(Extreme::Least, rows_of(values), rows_of(indices), rows_of(self),
                        wrap_dim(dim, self));
}

void _cummax_helper(const Tensor& self, Tensor& values, Tensor& indices, int64_t dim) {
  prepare_out(values, indices, self, self.sizes());
  kernels::scan_extreme(Extreme::Greatest, rows_of(values), rows_of(indices), rows_of(self),
                        wrap_dim(dim, self));
}

Tensor& nonzero_out(const Tensor& self, Tensor& out) {
  TORCH_CHECK(out.scalar_type() == at::kLong,
              "nonzero: Expected out tensor to have scalar type Long but got scalar type ",
              out.scalar_type());
  at::assert_no_internal_overlap(out);
  at::assert_no_overlap(out, self);
  const Tensor truth = as_truth(self);
  std::optional<kernels::Nonzero> nonzero;
  if (self.numel() > 0) nonzero.emplace(view_of(truth));
  const int64_t count = nonzero ? nonzero->count() : 0;
  // As on the CPU, each column is dense: they are often taken apart to serve as indices.
  if (prepare_out(out, self, {count, self.dim()}, at::kLong)) {
    out.as_strided_({count, self.dim()}, {1, count});
  }
  if (nonzero) nonzero->write(view_of(out));
  return out;
}

Tensor nonzero(const Tensor& self) {
  Tensor out = new_tensor(self, {0}, at::kLong);
  return nonzero_out(self, out);
}

Tensor& nonzero_static_out(const Tensor& self, int64_t size, int64_t fill_value, Tensor& out) {
  TORCH_CHECK(size >= 0, "nonzero_static: 'size' must be an non-negative integer");
  prepare_out(out, self, {size, self.dim()}, at::kLong);
  out.fill_(fill_value);
  if (self.numel() > 0) kernels::Nonzero(view_of(as_truth(self))).write(view_of(out));
  return out;
}

Tensor nonzero_static(const Tensor& self, int64_t size, int64_t fill_value) {
  Tensor out = new_tensor(self, {0}, at::kLong);
  return nonzero_static_out(self, size, fill_value, out);
}

}  // namespace hekla::aten::ops
