#include "kernels/window/resample_by_tables.h"

#include <algorithm>
#include <cmath>

#include "kernels/elementwise/copy.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/reduce/reductions.h"

namespace hekla::kernels {
namespace {

constexpr const char* kWeights = "kernels/window/tap_tables.glsl";
constexpr int kRows = 2;
constexpr int kColumns = 3;
// With its loads and their addresses.
constexpr double kOperationsPerTap = 16;

// Two tables of (output, tap): which input is read, and its weight.
struct Tables {
  Tables(gpu::Device& device, int64_t outputs, int64_t taps)
      : sources(device, DType::Int64, {outputs, taps}),
        weights(device, DType::Float64, {outputs, taps}) {}

  // Starts a function of tap_tables.glsl, whose further inputs are the caller's to add.
  [[nodiscard]] Map filled_by(const char* function, double scale, int64_t inputs) const {
    Map map({kWeights, function}, DType::Float64, weights.view());
    map.output(sources.view()).counter({1, 0}).counter({0, 1}).input(scale).input(inputs);
    return map;
  }

  Temporary sources;
  Temporary weights;
};

void apply(const Tables& tables, int dim, const View& target, const View& source) {
  const View& reals = tables.weights.view();
  const Temporary& sources = tables.sources;
  const int64_t taps = reals.sizes[1];
  const bool is_bytes = target.dtype == DType::UInt8;
  const Temporary weights(target.device(), is_bytes ? DType::Int32 : target.dtype, reals.sizes);
  if (is_bytes) {
    const Temporary largest(target.device(), DType::Float64, {1, 1});
    extreme(Extreme::Greatest, largest.view(), reals, Axes::from(0));
    Map({kWeights, "fixed_point"}, DType::Float64, weights.view())
        .input(reals)
        .input(largest.view())
        .run();
  } else {
    copy(weights.view(), reals);
  }

  Dims line_strides = source.strides;
  line_strides[dim] = 0;
  Dims table_strides(target.rank(), 0);
  table_strides[dim] = taps;
  Indexer indexer(target.sizes);
  indexer.add(target.strides).add(line_strides).add(table_strides).sort().merge();
  const IndexWidth width = IndexWidth::covering({&target, &source, &sources.view()});
  gpu::Launch launch(target.device(), "kernels/window/resample_by_tables.glsl");
  launch.define("RANK", indexer.kernel_rank())
      .define("ELEMENT", glsl_name(target.dtype))
      .define("WEIGHT", glsl_name(weights.view().dtype));
  width.define(launch);
  launch.writes(target).reads(source).reads(sources.view()).reads(weights.view());
  for (const int64_t value : {target.numel(), taps, source.strides[dim]}) width.push(launch, value);
  indexer.push(launch, width);
  launch.computes(static_cast<double>(target.numel() * taps) * kOperationsPerTap)
      .dispatch(divide_up(target.numel(), gpu::kDefaultWorkgroupSize));
}

void filter_along(int dim, const View& target, const View& source, const Resampling& resampling) {
  const int64_t outputs = target.sizes[dim];
  const int64_t inputs = source.sizes[dim];
  const auto scale = scale_of<double>(resampling, dim - kRows, inputs, outputs);
  const bool is_wide = is_antialiased(resampling.filter);
  int64_t taps = taps_of(resampling.filter);
  if (is_wide) {
    const double support = std::ceil(0.5 * static_cast<double>(taps) * std::max(scale, 1.0));
    taps = static_cast<int64_t>(std::min(2 * support + 1, static_cast<double>(inputs)));
  }
  const Tables tables(target.device(), outputs, taps);
  tables.filled_by(is_wide ? "antialiased_tap" : "plain_tap", scale, inputs)
      .input(taps_of(resampling.filter))
      .input(is_wide || !resampling.aligns_corners ? 0.5 : 0)
      .run();
  if (is_wide) {
    const View& weights = tables.weights.view();
    const Temporary totals(target.device(), DType::Float64, {outputs, 1});
    sum(totals.view(), weights, Axes::only(1));
    Map({kWeights, "share"}, DType::Float64, weights).input(weights).input(totals.view()).run();
  }
  apply(tables, dim, target, source);
}

void average_along(int dim, const View& target, const View& source, double factor, bool grows) {
  const double scale = 1 / factor;
  const Tables tables(target.device(), target.sizes[dim],
                      grows ? 2 : static_cast<int64_t>(std::ceil(scale)) + 1);
  tables.filled_by(grows ? "straddled_tap" : "covered_tap", scale, source.sizes[dim])
      .input(factor)
      .run();
  apply(tables, dim, target, source);
}

}  // namespace

void resample_by_tables(const WindowOperands& operands, const Resampling& resampling) {
  const View& target = operands.target;
  const View& source = operands.source;
  if (target.empty()) return;
  const auto factor_of = [&](int dim) {
    const double given = resampling.factors[dim - kRows].value_or(0);
    if (given > 0) return given;
    return static_cast<double>(target.sizes[dim]) / static_cast<double>(source.sizes[dim]);
  };
  const bool is_area = resampling.filter == Filter::Area;
  const auto resample_along = [&](int dim, const View& to, const View& from) {
    if (is_area) {
      average_along(dim, to, from, factor_of(dim), factor_of(kRows) > 1 || factor_of(kColumns) > 1);
    } else {
      filter_along(dim, to, from, resampling);
    }
  };

  const bool keeps_rows = target.sizes[kRows] == source.sizes[kRows];
  const bool keeps_columns = target.sizes[kColumns] == source.sizes[kColumns];
  if (keeps_rows && keeps_columns) {
    copy(target, source);
  } else if ((keeps_rows || keeps_columns) && !is_area) {
    resample_along(keeps_rows ? kColumns : kRows, target, source);
  } else {
    Dims sizes = source.sizes;
    sizes[kColumns] = target.sizes[kColumns];
    const Temporary halfway(target.device(), target.dtype, sizes);
    resample_along(kColumns, halfway.view(), source);
    resample_along(kRows, target, halfway.view());
  }
}

}  // namespace hekla::kernels
