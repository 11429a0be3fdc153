#include "generated/scans.h"

#include <ATen/MemoryOverlap.h>

#include "aten/operands.h"
#include "aten/results.h"
#include "kernels/scan/nonzero.h"
#include "kernels/scan/scan.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using kernels::Extreme;
using kernels::Scan;

// Sums take the parts separately. The rest double the span that each element covers, step by step.
void complex_scan(Scan kind, const Tensor& self, int dim, const Tensor& out) {
  out.copy_(self);
  if (out.dim() == 0) return;
  if (kind == Scan::Sum) {
    kernels::scan(kind, pairs_of(out), pairs_of(out), dim);
    return;
  }
  for (int64_t span = 1; span < out.size(dim); span *= 2) {
    const Tensor earlier = out.slice(dim, 0, -span);
    const Tensor later = out.slice(dim, span);
    later.copy_(kind == Scan::Product ? earlier.mul(later) : earlier.logaddexp(later));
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
