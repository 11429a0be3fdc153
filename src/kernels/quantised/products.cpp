#include "kernels/quantised/products.h"

#include "gpu/launch.h"
#include "kernels/elementwise/copy.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/gemm/matmul.h"
#include "kernels/reduce/reduce.h"

namespace hekla::kernels {
namespace {

// Up to this many rows each read the packed weights. More share one copy that has been expanded.
constexpr int64_t kMostRowsOnPacked = 4;

constexpr int64_t kWordDepth = 32;

// Runs int4.glsl over the first `count` rows.
void read_int4(const View& result, const View& rows, int64_t count, const View& packed,
               const View& grids) {
  const int64_t group = rows.sizes[1] / grids.sizes[0];
  gpu::Launch launch(result.device(), "kernels/quantised/int4.glsl");
  launch.define("ELEMENT", glsl_name(rows.dtype))
      .define("ROWS", count)
      .define("WORDS", packed.sizes[3])
      .define("WHOLE_WORDS", group % kWordDepth == 0);
  launch.writes(result).reads(rows).reads(packed).reads(grids);
  for (const View* view : {&rows, &grids}) {
    for (const int64_t stride : view->strides) launch.push(stride);
  }
  for (const int64_t size : {grids.sizes[1], rows.sizes[1], group}) {
    launch.push(static_cast<uint32_t>(size));
  }
  launch.computes(2.0 * static_cast<double>((count + 2) * grids.sizes[1] * rows.sizes[1]))
      .dispatch(packed.sizes[0]);
}

}  // namespace

void multiply_by_int8(const View& result, const View& rows, const View& weights,
                      const View& scales) {
  if (result.empty()) return;
  if (rows.sizes[0] <= kMostRowsOnPacked) {
    Reduce({"kernels/quantised/sums.glsl", "INT8"}, DType::Float32,
           weights.expand({rows.sizes[0], weights.sizes[0], weights.sizes[1]}), Axes::from(2))
        .input(rows.unsqueeze(1))
        .given(scales.expand(result.sizes))
        .result(result)
        .run();
    return;
  }
  // Every floating dtype holds the integers exactly, but float16 may not hold their sums.
  const Temporary expanded(result.device(), rows.dtype, weights.sizes);
  const Temporary sums(result.device(), DType::Float32, result.sizes);
  Map({"kernels/elementwise/functions/identity.glsl", "identity"}, rows.dtype, expanded.view())
      .input(weights)
      .run();
  matmul(Precision::Full, sums.view(), rows, expanded.view().transpose(0, 1));
  Map({"kernels/elementwise/functions/arithmetic.glsl", "mul"}, DType::Float32, result)
      .input(sums.view())
      .input(scales)
      .run();
}

void pack_int4(const View& packed, const View& bytes) {
  if (packed.empty()) return;
  const int64_t words = packed.sizes[3];
  const int64_t row = bytes.sizes[1];
  const Dims sizes{packed.sizes[0], packed.sizes[1], 8, 4, words};
  Map map({"kernels/quantised/weights.glsl", "pack_nibbles"}, DType::Int32,
          {packed.address, packed.dtype, sizes, contiguous_strides(sizes)});
  for (uint64_t pair = 0; pair < 4; ++pair) {
    map.input(
        View{bytes.address + 4 * pair, bytes.dtype, sizes, {8 * row, 16 * words, row, 1, 16}});
  }
  map.run();
}

void multiply_by_int4(const View& result, const View& rows, const View& packed, const View& grids) {
  if (result.empty()) return;
  if (rows.empty()) {
    fill(result, 0);
    return;
  }
  if (rows.sizes[0] <= kMostRowsOnPacked) {
    read_int4(result, rows, rows.sizes[0], packed, grids);
    return;
  }
  const Temporary expanded(result.device(), rows.dtype, {result.sizes[1], rows.sizes[1]});
  read_int4(expanded.view(), rows, 0, packed, grids);
  matmul(Precision::Full, result, rows, expanded.view().transpose(0, 1));
}

}  // namespace hekla::kernels
