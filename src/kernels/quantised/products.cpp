#include "kernels/quantised/products.h"

#include "kernels/map/map.h"
#include "kernels/matmul/matmul.h"
#include "kernels/reduce/reduce.h"

namespace hekla::kernels {
namespace {

constexpr const char* kSums = "kernels/quantised/sums.glsl";
constexpr const char* kWeights = "kernels/quantised/weights.glsl";
// Up to this many rows each read the packed weights. More share one copy that has been expanded.
constexpr int64_t kMostRowsOnPacked = 4;

// The even or the odd columns of a matrix, in groups of `pairs`.
View alternate_columns(const View& matrix, int first, int64_t pairs) {
  const int64_t step = 2 * matrix.strides[1];
  return {matrix.narrow(1, first, 1).address,
          matrix.dtype,
          {matrix.sizes[0], matrix.sizes[1] / (2 * pairs), pairs},
          {matrix.strides[0], step * pairs, step}};
}

// The reduction of each row against each row of the weights.
Reduce against_weights(const char* name, const View& rows, const View& weights) {
  Dims sizes = weights.unsqueeze(0).sizes;
  sizes[0] = rows.sizes[0];
  Reduce reduce({kSums, name}, DType::Float32, weights.expand(sizes), Axes::from(2));
  reduce.input(rows.unsqueeze(1));
  return reduce;
}

}  // namespace

void multiply_by_int8(const View& result, const View& rows, const View& weights,
                      const View& scales) {
  if (result.empty()) return;
  if (rows.sizes[0] <= kMostRowsOnPacked) {
    against_weights("INT8", rows, weights).given(scales.expand(result.sizes)).result(result).run();
    return;
  }
  // Every floating dtype holds the integers exactly, but float16 may not hold their sums.
  const Temporary expanded(result.device(), rows.dtype, weights.sizes);
  const Temporary sums(result.device(), DType::Float32, result.sizes);
  Map({"kernels/map/functions/identity.glsl", "identity"}, rows.dtype, expanded.view())
      .input(weights)
      .run();
  matmul(Precision::Full, sums.view(), rows, expanded.view().transpose(0, 1));
  Map({"kernels/map/functions/arithmetic.glsl", "mul"}, DType::Float32, result)
      .input(sums.view())
      .input(scales)
      .run();
}

void multiply_by_int4(const View& result, const View& rows, const View& weights, const View& scales,
                      const View& offsets) {
  if (result.empty()) return;
  const int64_t pairs = weights.sizes[2];
  if (rows.sizes[0] <= kMostRowsOnPacked) {
    against_weights("INT4", alternate_columns(rows, 0, pairs), weights)
        .input(alternate_columns(rows, 1, pairs).unsqueeze(1))
        .input(scales.unsqueeze(2))
        .input(offsets.unsqueeze(2))
        .result(result)
        .run();
    return;
  }
  const Temporary expanded(result.device(), rows.dtype, {weights.sizes[0], rows.sizes[1]});
  Map({kWeights, "expand_nibbles"}, DType::Float32, alternate_columns(expanded.view(), 0, pairs))
      .output(alternate_columns(expanded.view(), 1, pairs))
      .input(weights)
      .input(scales.unsqueeze(2))
      .input(offsets.unsqueeze(2))
      .run();
  matmul(Precision::Full, result, rows, expanded.view().transpose(0, 1));
}

}  // namespace hekla::kernels
