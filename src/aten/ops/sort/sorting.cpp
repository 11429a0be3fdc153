#include "generated/sorting.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/where.h>

#include <limits>

#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "aten/ops/sort/runs.h"
#include "kernels/reduce/reductions.h"
#include "kernels/sort/sort.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using kernels::Axes;
using kernels::Order;
using kernels::Rank;
using Outputs = std::tuple<Tensor&, Tensor&>;

void sort_into(const Tensor& values, const Tensor& indices, const Tensor& self, int64_t dim,
               bool descending) {
  const Tensor input = apart_from(apart_from(self, values), indices);
  kernels::sort(descending ? Order::Descending : Order::Ascending, rows_of(values),
                rows_of(indices), rows_of(input), wrap_dim(dim, self));
}

// Writes one entry of each sorted row. `choose` gets the sorted values and their dimension, and
// returns the places to take, with that dimension kept. Where `rank` says the same, the rows may
// need no sorting.
template <class Choose>
Outputs pick_sorted(const char* name, const Tensor& self, int64_t given_dim, bool keepdim,
                    Tensor& values, Tensor& indices, std::optional<Rank> rank,
                    const Choose& choose) {
  const int dim = wrap_dim(given_dim, self);
  const Tensor rows = self.dim() == 0 ? self.unsqueeze(0) : self;
  TORCH_CHECK_INDEX(rows.size(dim) > 0, name, "(): Expected reduction dim ", dim,
                    " to have non-zero size.");
  at::assert_no_overlap(values, self);
  prepare_out(values, indices, self, reduced_shape(self, Axes::only(dim), keepdim));
  const auto kept = [&](const Tensor& out) { return rows_of(keepdim ? out : out.unsqueeze(dim)); };
  if (self.numel() > 0 &&
      !(rank && kernels::try_select(*rank, kept(values), kept(indices), view_of(rows), dim))) {
    const auto [sorted, order] = rows.sort(/*stable=*/true, dim, /*descending=*/false);
    const Tensor places = choose(sorted, dim);
    values.copy_(sorted.gather(dim, places).view(values.sizes()));
    indices.copy_(order.gather(dim, places).view(indices.sizes()));
  }
  return {values, indices};
}

Tensor constant_places(const Tensor& sorted, int dim, int64_t place) {
  return new_tensor(sorted, reduced_shape(sorted, Axes::only(dim), true), at::kLong).fill_(place);
}

Outputs median_along(const Tensor& self, int64_t dim, bool keepdim, Tensor& values, Tensor& indices,
                     bool skips_nan) {
  return pick_sorted("median", self, dim, keepdim, values, indices,
                     Rank{skips_nan ? Rank::Kind::MedianOfNumbers : Rank::Kind::Median},
                     [&](const Tensor& sorted, int axis) {
                       const int64_t length = sorted.size(axis);
                       if (!sorted.is_floating_point())
                         return constant_places(sorted, axis, (length - 1) / 2);
                       // NaNs are sorted to the end, so the first is just after the numbers.
                       const Tensor numbers = sorted.eq(sorted).sum(axis, /*keepdim=*/true);
                       if (!skips_nan)
                         return at::where(numbers.lt(length), numbers, (length - 1) / 2);
                       return at::where(numbers.gt(0), numbers, length).sub_(1).floor_divide_(2);
                     });
}

Tensor median_of_all(const Tensor& self, bool skips_nan) {
  Tensor value = new_tensor(self, {});
  if (self.numel() == 0) {
    const Tensor nan =
        new_tensor(self, {}, at::kFloat).fill_(std::numeric_limits<float>::quiet_NaN());
    return value.copy_(nan);
  }
  Tensor index = new_tensor(self, {}, at::kLong);
  median_along(self.flatten(), 0, false, value, index, skips_nan);
  return value;
}

}  // namespace

void sort_values_stable(const Tensor& self, std::optional<bool> /*stable*/, int64_t dim,
                        bool descending, const Tensor& values, const Tensor& indices) {
  sort_into(values, indices, self, dim, descending);
}

void topk_values(const Tensor& self, int64_t count, int64_t dim, bool largest, bool /*sorted*/,
                 const Tensor& values, const Tensor& indices) {
  if (count == 1 && largest) {
    kernels::locate_extreme(kernels::Extreme::Greatest, view_of(values), view_of(indices),
                            view_of(self), axes_of(dim, self));
  } else {
    sort_into(values, indices, self, dim, largest);
  }
}

Outputs kthvalue_values(const Tensor& self, int64_t rank, int64_t dim, bool keepdim, Tensor& values,
                        Tensor& indices) {
  const int64_t length = slice_length(self, axes_of(dim, self));
  TORCH_CHECK(length == 0 || (rank >= 1 && rank <= length),
              "kthvalue(): selected number k out of range for dimension ", wrap_dim(dim, self));
  return pick_sorted(
      "kthvalue", self, dim, keepdim, values, indices, Rank{Rank::Kind::Given, rank - 1},
      [&](const Tensor& sorted, int axis) { return constant_places(sorted, axis, rank - 1); });
}

Tensor median(const Tensor& self) { return median_of_all(self, false); }
Tensor nanmedian(const Tensor& self) { return median_of_all(self, true); }

Outputs median_dim_values(const Tensor& self, int64_t dim, bool keepdim, Tensor& values,
                          Tensor& indices) {
  return median_along(self, dim, keepdim, values, indices, false);
}

Outputs nanmedian_dim_values(const Tensor& self, int64_t dim, bool keepdim, Tensor& values,
                             Tensor& indices) {
  return median_along(self, dim, keepdim, values, indices, true);
}

Outputs mode_values(const Tensor& self, int64_t dim, bool keepdim, Tensor& values,
                    Tensor& indices) {
  // The end of the first of the longest runs.
  return pick_sorted("mode", self, dim, keepdim, values, indices, std::nullopt,
                     [](const Tensor& sorted, int axis) {
                       const Tensor starts =
                           std::get<1>(run_starts(sorted.transpose(axis, -1)).cummax(-1));
                       const Tensor places = at::arange(sorted.size(axis), starts.options());
                       return places.sub(starts).argmax(-1, /*keepdim=*/true).transpose(axis, -1);
                     });
}

std::tuple<Tensor, Tensor> mode(const Tensor& self, int64_t dim, bool keepdim) {
  Tensor values = new_tensor(self, {0});
  Tensor indices = new_tensor(self, {0}, at::kLong);
  return mode_values(self, dim, keepdim, values, indices);
}

}  // namespace hekla::aten::ops
