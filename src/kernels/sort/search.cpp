#include "kernels/sort/search.h"

#include <cmath>

#include "gpu/launch.h"
#include "kernels/core/indexing.h"

namespace hekla::kernels {

void search_sorted(Side side, const View& places, const View& values, const View& sorted,
                   const std::optional<View>& sorter) {
  if (places.empty()) return;
  const View& indices = sorter ? *sorter : sorted;
  const auto row_strides = [&](const View& rows) {
    return rows.narrow(rows.rank() - 1, 0, 1).expand(places.sizes).strides;
  };
  Indexer indexer(places.sizes);
  indexer.add(places.strides)
      .add(values.strides)
      .add(row_strides(sorted))
      .add(row_strides(indices));
  indexer.sort().merge();
  const IndexWidth width = IndexWidth::covering({&places, &values, &sorted, &indices});

  gpu::Launch launch(places.device(), "kernels/sort/search.glsl");
  launch.define("TYPE", glsl_name(values.dtype))
      .define("OUTPUT", glsl_name(places.dtype))
      .define("RANK", indexer.kernel_rank())
      .writes(places)
      .reads(values)
      .reads(sorted)
      .reads(sorter ? gpu::Range(*sorter) : gpu::Range{});
  width.define(launch);
  for (const int64_t value :
       {places.numel(), sorted.sizes.back(), sorted.strides.back(), indices.strides.back()}) {
    width.push(launch, value);
  }
  indexer.push(launch, width);
  launch.push<int32_t>(side == Side::Right ? 1 : 0);
  launch.computes(places.numel(),
                  2 * gpu::kOperationsPerAccess * std::log2(2 + sorted.sizes.back()));
  launch.dispatch(divide_up(places.numel(), gpu::kDefaultWorkgroupSize));
}

}  // namespace hekla::kernels
