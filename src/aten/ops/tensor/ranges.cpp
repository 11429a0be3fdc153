#include "generated/ranges.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/native/RangeUtils.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/pow.h>

#include <cmath>

#include "aten/core/complex.h"
#include "aten/core/operands.h"
#include "kernels/elementwise/copy.h"
#include "kernels/elementwise/ranges.h"

namespace hekla::aten::ops {
namespace {

// Calls `fill` with a one-dimensional tensor of `count` elements, and leaves them in `out`. An
// `out` that already has so many keeps its shape.
template <class Fill>
at::Tensor& fill_sequence(at::Tensor& out, int64_t count, const Fill& fill) {
  TORCH_CHECK_NOT_IMPLEMENTED(out.scalar_type() != at::kBool, gpu::current_operator(),
                              " not implemented for 'Bool'");
  if (out.numel() != count) at::native::resize_output(out, {count});
  at::assert_no_internal_overlap(out);
  if (out.dim() == 1) {
    fill(out);
    return out;
  }
  const at::Tensor flat = out.new_empty({count});
  fill(flat);
  return out.copy_(flat.view(out.sizes()));
}

at::Tensor& fill_range(at::Tensor& out, int64_t count, const at::Scalar& start,
                       const at::Scalar& step) {
  return fill_sequence(out, count, [&](const at::Tensor& flat) {
    kernels::arange(view_of(flat), scalar_of(start), scalar_of(step));
  });
}

// Marks only the rows and columns that the triangle reaches, so that the marks take less memory
// than the result.
at::Tensor triangle_indices(int64_t rows, int64_t columns, int64_t diagonal, bool is_lower,
                            const at::TensorOptions& options) {
  TORCH_CHECK(rows >= 0, "row must be non-negative, got ", rows);
  TORCH_CHECK(columns >= 0, "col must be non-negative, got ", columns);
  TORCH_CHECK(options.layout() == at::kStrided, "only support layout=torch.strided, got ",
              options.layout());
  diagonal = std::clamp(diagonal, -rows, columns);
  const int64_t skipped = std::max<int64_t>(is_lower ? -diagonal : diagonal, 0);
  const at::TensorOptions flags = options.dtype(at::kBool);
  const at::Tensor marks =
      is_lower ? at::ones({rows - skipped, std::min(columns, rows + diagonal)}, flags)
                     .tril_(diagonal + skipped)
               : at::ones({std::min(rows, columns - diagonal), columns - skipped}, flags)
                     .triu_(diagonal - skipped);
  const at::Tensor indices = marks.nonzero().t().contiguous();
  indices[is_lower ? 0 : 1].add_(skipped);
  return indices.to(options.dtype());
}

}  // namespace

at::Tensor& arange_start_out(const at::Scalar& start, const at::Scalar& end, const at::Scalar& step,
                             at::Tensor& out) {
  const bool is_long = out.scalar_type() == at::kLong;
  TORCH_CHECK_VALUE(!is_long || step.toDouble() == 0 || step.toLong() != 0, "step must be nonzero");
  const int64_t count = is_long ? at::native::compute_arange_size<int64_t>(start, end, step)
                                : at::native::compute_arange_size<double>(start, end, step);
  return fill_range(out, count, start, step);
}

at::Tensor& range_out(const at::Scalar& start, const at::Scalar& end, const at::Scalar& step,
                      at::Tensor& out) {
  at::native::arange_check_bounds(start, end, step);
  const auto bound = [&](const at::Scalar& value) {
    return out.is_floating_point() ? value.toDouble() : std::trunc(value.toDouble());
  };
  TORCH_CHECK(bound(step) != 0, "step must be nonzero");
  const at::Scalar count = (bound(end) - bound(start)) / bound(step) + 1;
  return fill_range(out, count.toLong(), start, step);
}

at::Tensor& linspace_out(const at::Scalar& start, const at::Scalar& end, int64_t steps,
                         at::Tensor& out) {
  TORCH_CHECK(steps >= 0, "number of steps must be non-negative");
  return fill_sequence(out, steps, [&](const at::Tensor& flat) {
    if (!flat.is_complex()) {
      kernels::linspace(view_of(flat), start.toDouble(), end.toDouble());
      return;
    }
    const c10::complex<double> first = start.toComplexDouble();
    const c10::complex<double> last = end.toComplexDouble();
    kernels::linspace(part_of(flat, 0), first.real(), last.real());
    kernels::linspace(part_of(flat, 1), first.imag(), last.imag());
  });
}

at::Tensor& logspace_out(const at::Scalar& start, const at::Scalar& end, int64_t steps, double base,
                         at::Tensor& out) {
  if (out.is_complex()) return at::pow_out(out, base, linspace_out(start, end, steps, out));
  TORCH_CHECK(steps >= 0, "number of steps must be non-negative");
  return fill_sequence(out, steps, [&](const at::Tensor& flat) {
    kernels::logspace(view_of(flat), start.toDouble(), end.toDouble(), base);
  });
}

at::Tensor& eye_m_out(int64_t n, int64_t m, at::Tensor& out) {
  TORCH_CHECK(n >= 0, "n must be greater or equal to 0, got ", n);
  TORCH_CHECK(m >= 0, "m must be greater or equal to 0, got ", m);
  at::native::resize_output(out, {n, m});
  at::assert_no_internal_overlap(out);
  kernels::eye(part_of(out, 0));
  if (out.is_complex()) kernels::fill(part_of(out, 1), 0);
  return out;
}

at::Tensor& eye_out(int64_t n, at::Tensor& out) { return eye_m_out(n, n, out); }

void tril_out(const at::Tensor& self, int64_t diagonal, const at::Tensor& out) {
  at::assert_no_partial_overlap(out, self);
  for (int part = 0; part <= int{self.is_complex()}; ++part) {
    kernels::lower_triangle(part_of(out, part), part_of(self, part), diagonal);
  }
}

void triu_out(const at::Tensor& self, int64_t diagonal, const at::Tensor& out) {
  at::assert_no_partial_overlap(out, self);
  for (int part = 0; part <= int{self.is_complex()}; ++part) {
    kernels::upper_triangle(part_of(out, part), part_of(self, part), diagonal);
  }
}

at::Tensor tril_indices(int64_t row, int64_t col, int64_t offset,
                        std::optional<at::ScalarType> dtype, std::optional<at::Layout> layout,
                        std::optional<at::Device> device, std::optional<bool> /*pin_memory*/) {
  return triangle_indices(row, col, offset, true,
                          at::dtype(dtype.value_or(at::kLong)).layout(layout).device(device));
}

at::Tensor triu_indices(int64_t row, int64_t col, int64_t offset,
                        std::optional<at::ScalarType> dtype, std::optional<at::Layout> layout,
                        std::optional<at::Device> device, std::optional<bool> /*pin_memory*/) {
  return triangle_indices(row, col, offset, false,
                          at::dtype(dtype.value_or(at::kLong)).layout(layout).device(device));
}

}  // namespace hekla::aten::ops
