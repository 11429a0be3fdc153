#include "kernels/window/resample_bytes.h"

#include <algorithm>
#include <cmath>

#include "kernels/map/copy.h"
#include "kernels/map/map.h"
#include "kernels/reduce/reductions.h"

namespace hekla::kernels {
namespace {

constexpr const char* kWeights = "kernels/window/byte_weights.glsl";
constexpr int kRows = 2;
constexpr int kColumns = 3;
// With its loads and their addresses.
constexpr double kOperationsPerTap = 16;

// Fills two tables of (output, tap): which input is read, and its weight in fixed point.
void weigh(const View& sources, const View& weights, const Resampling& resampling, double scale,
           int64_t inputs) {
  gpu::Device& device = weights.device();
  const Temporary reals(device, DType::Float64, weights.sizes);
  const Temporary totals(device, DType::Float64, {weights.sizes[0], 1});
  const Temporary largest(device, DType::Float64, {1, 1});
  const bool is_wide = is_antialiased(resampling.filter);
  Map map({kWeights, is_wide ? "antialiased_tap" : "plain_tap"}, DType::Float64, reals.view());
  map.output(sources).counter({1, 0}).counter({0, 1});
  map.input(scale).input(inputs).input(taps_of(resampling.filter));
  map.input(is_wide || !resampling.aligns_corners ? 0.5 : 0).run();
  if (is_wide) {
    sum(totals.view(), reals.view(), Axes::only(1));
    Map({kWeights, "share"}, DType::Float64, reals.view())
        .input(reals.view())
        .input(totals.view())
        .run();
  }
  extreme(Extreme::Greatest, largest.view(), reals.view(), Axes::from(0));
  Map({kWeights, "fixed_point"}, DType::Float64, weights)
      .input(reals.view())
      .input(largest.view())
      .run();
}

void resample_along(int dim, const View& target, const View& source, const Resampling& resampling) {
  const int64_t outputs = target.sizes[dim];
  const int64_t inputs = source.sizes[dim];
  const auto scale = scale_of<double>(resampling, dim - kRows, inputs, outputs);
  int64_t taps = taps_of(resampling.filter);
  if (is_antialiased(resampling.filter)) {
    const double support = std::ceil(0.5 * static_cast<double>(taps) * std::max(scale, 1.0));
    taps = static_cast<int64_t>(std::min(2 * support + 1, static_cast<double>(inputs)));
  }
  const Temporary sources(target.device(), DType::Int64, {outputs, taps});
  const Temporary weights(target.device(), DType::Int32, {outputs, taps});
  weigh(sources.view(), weights.view(), resampling, scale, inputs);

  Dims line_strides = source.strides;
  line_strides[dim] = 0;
  Dims table_strides(target.rank(), 0);
  table_strides[dim] = taps;
  Indexer indexer(target.sizes);
  indexer.add(target.strides).add(line_strides).add(table_strides).sort().merge();
  const IndexWidth width = IndexWidth::covering({&target, &source, &sources.view()});
  gpu::Launch launch(target.device(), "kernels/window/resample_bytes.glsl");
  launch.define("RANK", indexer.kernel_rank());
  width.define(launch);
  launch.writes(target).reads(source).reads(sources.view()).reads(weights.view());
  for (const int64_t value : {target.numel(), taps, source.strides[dim]}) width.push(launch, value);
  indexer.push(launch, width);
  launch.computes(static_cast<double>(target.numel() * taps) * kOperationsPerTap)
      .dispatch(divide_up(target.numel(), gpu::kDefaultWorkgroupSize));
}

}  // namespace

void resample_bytes(const WindowOperands& operands, const Resampling& resampling) {
  const View& target = operands.target;
  const View& source = operands.source;
  if (target.empty()) return;
  const bool keeps_rows = target.sizes[kRows] == source.sizes[kRows];
  const bool keeps_columns = target.sizes[kColumns] == source.sizes[kColumns];
  if (keeps_rows && keeps_columns) {
    copy(target, source);
  } else if (keeps_rows || keeps_columns) {
    resample_along(keeps_rows ? kColumns : kRows, target, source, resampling);
  } else {
    Dims sizes = source.sizes;
    sizes[kColumns] = target.sizes[kColumns];
    const Temporary halfway(target.device(), DType::UInt8, sizes);
    resample_along(kColumns, halfway.view(), source, resampling);
    resample_along(kRows, target, halfway.view(), resampling);
  }
}

}  // namespace hekla::kernels
