#include "generated/unique.h"

#include <algorithm>

#include "aten/core/results.h"
#include "aten/ops/sort/runs.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;

// The distinct values, the index of each input among them, and how often each occurs.
using Distinct = std::tuple<Tensor, Tensor, Tensor>;

Tensor no_indices(const Tensor& like) { return new_tensor(like, {0}, at::kLong); }

// Numbers the runs in each row. With an `order`, the numbers go back to where it took values from.
Tensor run_numbers(const Tensor& starts, const Tensor& order) {
  const Tensor numbers = starts.cumsum(-1).sub_(1);
  return order.defined() ? new_tensor(numbers, numbers.sizes()).scatter_(-1, order, numbers)
                         : numbers;
}

// Finds the runs of a vector, after sorting it if asked, and returns where in it each one starts.
Distinct find_runs(const Tensor& vector, bool sorts, bool wants_inverse, bool wants_counts) {
  Tensor values = vector;
  Tensor order;
  if (sorts) std::tie(values, order) = vector.sort(/*stable=*/true, 0, /*descending=*/false);
  const Tensor starts = run_starts(values);
  const Tensor places = starts.nonzero().squeeze(1);
  Tensor counts = no_indices(vector);
  if (wants_counts) {
    counts = places.new_full(places.sizes(), vector.numel());
    counts.slice(0, 0, -1).copy_(places.slice(0, 1));
    counts.sub_(places);
  }
  return {sorts ? order.index_select(0, places) : places,
          wants_inverse ? run_numbers(starts, order) : no_indices(vector), counts};
}

Distinct distinct_elements(const Tensor& self, bool sorts, bool wants_inverse, bool wants_counts) {
  const Tensor vector = self.reshape(-1);
  const auto [places, inverse, counts] = find_runs(vector, sorts, wants_inverse, wants_counts);
  return {vector.index_select(0, places), wants_inverse ? inverse.view(self.sizes()) : inverse,
          counts};
}

// An integer for each column of a matrix, ordered as the columns are lexicographically. Each round
// ranks the values within every row, then joins the rows in pairs.
Tensor column_keys(Tensor matrix) {
  const int64_t columns = matrix.size(1);
  while (matrix.size(0) > 1) {
    const auto [sorted, order] = matrix.sort(/*stable=*/true, 1, /*descending=*/false);
    const Tensor ranks = run_numbers(run_starts(sorted), order);
    matrix = ranks.slice(0, 0, {}, 2).mul(columns);
    matrix.slice(0, 0, ranks.size(0) / 2).add_(ranks.slice(0, 1, {}, 2));
  }
  return matrix.squeeze(0);
}

Distinct distinct_slices(const Tensor& self, int64_t dim, bool sorts) {
  const int64_t length = self.size(dim);
  if (length == 0) {
    TORCH_CHECK(std::ranges::count(self.sizes(), 0) == 1,
                "Number of zero sized dimensions is more than one, so unique cannot be applied ");
    return {new_tensor(self, self.sizes()), no_indices(self), no_indices(self)};
  }
  TORCH_CHECK(
      self.numel() > 0,
      "There are 0 sized dimensions, and they aren't selected, so unique cannot be applied");
  const Tensor columns = self.movedim(dim, -1).reshape({-1, length});
  const Tensor keys = sorts ? column_keys(columns) : run_starts(columns).any(0).cumsum(0);
  // As on the CPU, the inverse and the counts are returned whether or not they were asked for.
  const auto [places, inverse, counts] = find_runs(keys, sorts, true, true);
  return {self.movedim(dim, 0).index_select(0, places).movedim(0, dim), inverse, counts};
}

}  // namespace

std::tuple<Tensor, Tensor> _unique(const Tensor& self, bool /*sorted*/, bool return_inverse) {
  const auto [values, inverse, counts] = distinct_elements(self, true, return_inverse, false);
  return {values, inverse};
}

Distinct _unique2(const Tensor& self, bool /*sorted*/, bool return_inverse, bool return_counts) {
  return distinct_elements(self, true, return_inverse || return_counts, return_counts);
}

Distinct unique_consecutive(const Tensor& self, bool return_inverse, bool return_counts,
                            std::optional<int64_t> dim) {
  if (dim && !(*dim == 0 && self.dim() == 1)) return distinct_slices(self, *dim, false);
  return distinct_elements(self, false, return_inverse, return_counts);
}

Distinct unique_dim(const Tensor& self, int64_t dim, bool /*sorted*/, bool /*return_inverse*/,
                    bool /*return_counts*/) {
  return distinct_slices(self, dim, true);
}

Distinct unique_dim_consecutive(const Tensor& self, int64_t dim, bool /*return_inverse*/,
                                bool /*return_counts*/) {
  return distinct_slices(self, dim, false);
}

}  // namespace hekla::aten::ops
