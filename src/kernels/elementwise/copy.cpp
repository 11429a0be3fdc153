#include "kernels/elementwise/copy.h"

#include "gpu/launch.h"
#include "kernels/core/indexing.h"
#include "kernels/elementwise/elementwise.h"

namespace hekla::kernels {
namespace {

constexpr MapFunction kIdentity{"kernels/elementwise/functions/identity.glsl", "identity"};

// A smaller copy stays in the cache, where scattered reads cost little.
constexpr int64_t kFewestTiledElements = int64_t{1} << 15;
// Along a shorter side most of a tile would be idle.
constexpr int64_t kShortestTiledSide = 12;

// Copies through shared memory if the two sides are dense along different dimensions.
bool try_transpose(const View& output, const View& input) {
  if (output.numel() < kFewestTiledElements) return false;
  Indexer batch(output.sizes);
  batch.add(output.strides).add(input.expand(output.sizes).strides).sort().merge();
  const Dims& output_strides = batch.strides[0];
  const Dims& input_strides = batch.strides[1];
  int across = 1;
  while (across < batch.rank() && input_strides[across] != 1) ++across;
  if (across == batch.rank() || output_strides[0] != 1 || input_strides[0] <= 1 ||
      std::min(batch.sizes[0], batch.sizes[across]) < kShortestTiledSide) {
    return false;
  }
  const IndexWidth width(batch.largest_index());
  const int64_t columns = batch.sizes[0];
  const int64_t rows = batch.sizes[across];
  const int64_t output_row_stride = output_strides[across];
  const int64_t input_column_stride = input_strides[0];
  batch.erase(across);
  batch.erase(0);
  batch.merge();

  const int64_t tile = size_of(input.dtype) == 8 || std::min(rows, columns) <= 32 ? 32 : 64;
  gpu::Launch launch(output.device(), "kernels/elementwise/transpose.glsl");
  launch.define("OUTPUT", glsl_name(output.dtype))
      .define("INPUT", glsl_name(input.dtype))
      .define("TILE", tile)
      .define("RANK", batch.kernel_rank())
      .writes(output)
      .reads(input);
  width.define(launch);
  for (const int64_t value : {rows, columns, output_row_stride, input_column_stride}) {
    width.push(launch, value);
  }
  width.push_divisor(launch, divide_up(columns, tile));
  width.push_divisor(launch, divide_up(rows, tile));
  batch.push(launch, width);
  launch.computes(rows * columns * batch.count(), 2 * gpu::kOperationsPerAccess);
  launch.dispatch(divide_up(columns, tile) * divide_up(rows, tile) * batch.count());
  return true;
}

void convert(const View& output, const View& input) {
  if (!try_transpose(output, input)) Map(kIdentity, input.dtype, output).input(input).run();
}

}  // namespace

void copy(const View& output, const View& input) {
  if (output.dtype == input.dtype) {
    convert(output.as_bits(), input.as_bits());
  } else {
    convert(output, input);
  }
}

void fill(const View& output, Scalar value) {
  if (output.dtype == DType::Bool) value = value.real() != 0;
  Map(kIdentity, output.dtype, output).input(value).run();
}

}  // namespace hekla::kernels
