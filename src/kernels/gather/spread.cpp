#include "kernels/gather/spread.h"

#include <algorithm>
#include <cmath>

#include "gpu/launch.h"
#include "kernels/core/indexing.h"

namespace hekla::kernels {

void fill_where_rising(const View& output, const View& totals, const View& source) {
  if (output.empty()) return;
  Indexer indexer(output.sizes);
  indexer.add(output.strides).merge();
  const IndexWidth width = IndexWidth::covering({&output, &source});
  gpu::Launch launch(output.device(), "kernels/gather/fill_where_rising.glsl");
  launch.define("ELEMENT", glsl_name(output.as_bits().dtype)).define("RANK", indexer.kernel_rank());
  width.define(launch);
  launch.writes(output).reads(totals).reads(source);
  for (const int64_t value : {output.numel(), source.sizes[0], source.strides[0]}) {
    width.push(launch, value);
  }
  indexer.push(launch, width);
  launch.computes(output.numel(), 4 * gpu::kOperationsPerAccess);
  launch.dispatch(divide_up(output.numel(), gpu::kDefaultWorkgroupSize));
}

void repeat_numbers(const View& output, const View& totals, bool checks_size) {
  gpu::Launch launch(totals.device(), "kernels/gather/repeat_numbers.glsl");
  launch.define("ELEMENT", glsl_name(output.dtype)).writes(output).reads(totals);
  launch.push(output.numel()).push(totals.numel()).push<int32_t>(checks_size);
  launch.computes(output.numel() + totals.numel(),
                  gpu::kOperationsPerAccess * std::log2(2 + totals.numel()));
  launch.dispatch(divide_up(std::max(output.numel(), totals.numel()), gpu::kDefaultWorkgroupSize));
}

}  // namespace hekla::kernels
