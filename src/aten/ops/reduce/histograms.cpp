#include "generated/histograms.h"

#include <ATen/native/Histogram.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/stack.h>

#include <cmath>
#include <limits>
#include <vector>

#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "kernels/elementwise/elementwise.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;

constexpr int64_t kMostFloatBins = int64_t{1} << std::numeric_limits<float>::digits;
constexpr int64_t kMostIntCounts = std::numeric_limits<int32_t>::max();

// The least and the greatest element, with one wait for the device.
std::pair<at::Scalar, at::Scalar> range_of(const Tensor& self) {
  const auto [least, greatest] = self.aminmax();
  const Tensor both = at::stack({least, greatest}).cpu();
  return {both[0].item(), both[1].item()};
}

Tensor add_into_bins(const Tensor& bins, const Tensor& weights, int64_t count) {
  return weights.new_zeros(count).index_add_(0, bins, weights.expand(bins.sizes()));
}

// Points are rows, with a coordinate for each tensor of edges. The last bin includes its far edge.
void histogram(const Tensor& self, const std::optional<Tensor>& weights, bool density, Tensor& out,
               const at::TensorList& all_edges) {
  const Tensor points =
      self.reshape({self.numel() / std::max<int64_t>(self.size(-1), 1), self.size(-1)});
  Tensor bins = points.new_zeros(points.size(0), points.options().dtype(at::kLong));
  Tensor is_inside = bins.eq(0);
  Tensor volumes = points.new_ones({});
  for (int64_t dim = 0; const Tensor& edges : all_edges) {
    const Tensor values = points.select(1, dim++);
    const int64_t count = edges.numel() - 1;
    bins.mul_(count).add_(at::searchsorted(edges.slice(0, 1, -1), values, false, /*right=*/true));
    is_inside.logical_and_(values.ge(edges[0])).logical_and_(values.le(edges[count]));
    if (density) volumes = volumes.unsqueeze(-1).mul(edges.diff());
  }
  const Tensor amounts =
      weights ? weights->reshape(-1).where(is_inside, 0) : is_inside.to(at::kLong);
  out.copy_(add_into_bins(bins, amounts, out.numel()).view(out.sizes()));
  if (density) out.div_(out.sum()).div_(volumes);
}

void histogram_with_even_bins(const Tensor& self, const std::optional<Tensor>& weights,
                              bool density, Tensor& out, const at::TensorList& all_edges,
                              bool /*local_search*/) {
  histogram(self, weights, density, out, all_edges);
}

void find_outer_edges(const Tensor& points, int64_t dims, std::vector<double>& lowest,
                      std::vector<double>& highest) {
  for (int64_t dim = 0; dim < dims; ++dim) {
    const auto [least, greatest] = range_of(points.select(1, dim));
    lowest[dim] = least.toDouble();
    highest[dim] = greatest.toDouble();
  }
}

}  // namespace

Tensor bincount(const Tensor& self, const std::optional<Tensor>& weights, int64_t minlength) {
  TORCH_CHECK_NOT_IMPLEMENTED(c10::isIntegralType(self.scalar_type(), /*includeBool=*/false),
                              "\"bincount\" not implemented for '", self.scalar_type(), "'");
  TORCH_CHECK(minlength >= 0, "minlength should be >= 0");
  TORCH_CHECK(self.dim() == 1, "bincount only supports 1-d non-negative integral inputs.");
  if (self.numel() == 0) return new_tensor(self, {minlength}, at::kLong).zero_();
  const auto [least, greatest] = range_of(self);
  TORCH_CHECK(least.toLong() >= 0, "bincount only supports 1-d non-negative integral inputs.");
  TORCH_CHECK(greatest.toLong() < std::numeric_limits<int64_t>::max(),
              "maximum value of input overflowed, it should be < ",
              std::numeric_limits<int64_t>::max(), " but got ", greatest);
  const int64_t count = std::max(greatest.toLong() + 1, minlength);
  const Tensor bins = self.to(at::kLong);
  if (!weights || !weights->defined()) return add_into_bins(bins, bins.new_ones(1), count);
  TORCH_CHECK(weights->sizes() == self.sizes(),
              "weights should be 1-d and have the same length as input");
  return add_into_bins(
      bins, weights->scalar_type() == at::kFloat ? *weights : weights->to(at::kDouble), count);
}

Tensor histc(const Tensor& self, int64_t count, const at::Scalar& min, const at::Scalar& max) {
  TORCH_CHECK(count > 0, "torch.histc: bins must be > 0, but got ", count);
  double low = min.toDouble();
  double high = max.toDouble();
  if (low == high && self.numel() > 0) {
    const auto [least, greatest] = range_of(self);
    low = least.toDouble();
    high = greatest.toDouble();
  }
  if (low == high) {
    low -= 1;
    high += 1;
  }
  TORCH_CHECK(std::isfinite(low) && std::isfinite(high), "torch.histc: range of [", low, ", ", high,
              "] is not finite");
  TORCH_CHECK(low < high, "torch.histc: max must be larger than min");
  const bool is_wide = self.scalar_type() == at::kDouble || count > kMostFloatBins;
  const Tensor bins = new_tensor(self, self.sizes(), is_wide ? at::kLong : at::kInt);
  kernels::Map({"kernels/elementwise/functions/ranges.glsl", "bin"},
               is_wide ? kernels::DType::Float64 : kernels::DType::Float32, view_of(bins))
      .input(view_of(self))
      .input(kernels::Scalar(low))
      .input(kernels::Scalar(high))
      .input(kernels::Scalar(count))
      .run();
  const Tensor one = bins.new_ones(1, self.numel() > kMostIntCounts ? at::kLong : at::kInt);
  return add_into_bins(bins.view(-1), one, count + 1).narrow(0, 0, count).to(self.scalar_type());
}

Tensor& histc_out(const Tensor& self, int64_t count, const at::Scalar& min, const at::Scalar& max,
                  Tensor& out) {
  const Tensor counts = histc(self, count, min, max);
  prepare_out(out, self, counts.sizes(), self.scalar_type());
  return out.copy_(counts);
}

}  // namespace hekla::aten::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(histogramdd_stub, &hekla::aten::ops::histogram)
REGISTER_PRIVATEUSE1_DISPATCH(histogramdd_linear_stub, &hekla::aten::ops::histogram_with_even_bins)
REGISTER_PRIVATEUSE1_DISPATCH(histogram_select_outer_bin_edges_stub,
                              &hekla::aten::ops::find_outer_edges)

}  // namespace at::native
