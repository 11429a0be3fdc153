#include "kernels/quantised/products.h"

#include "gpu/launch.h"
#include "kernels/elementwise/copy.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/matmul.h"

namespace hekla::kernels {

void multiply_packed(const PackedProduct& product) {
  const View& result = product.result;
  if (result.empty()) return;
  const int64_t batch =
      product.group_ends ? product.group_ends->numel() : (result.rank() == 3 ? result.sizes[0] : 1);
  const int64_t k = product.rows.sizes.back();
  const int64_t n = result.sizes.back();
  if (k == 0 || batch == 0) {
    product.bias ? copy(result, product.bias->expand(result.sizes)) : fill(result, 0);
    return;
  }
  const Matrices shape(View{0, product.rows.dtype, {0}, {0}}, {batch, 0}, {k, 0}, {n, 0});
  Gemm problem{.result = matrices_of(result, batch),
               .left = matrices_of(product.rows, batch),
               .right = shape,
               .scales = product.scales,
               .packed = &product.weights,
               .packed_along_outputs = product.is_gradient};
  if (product.bias) problem.addend = matrices_of(product.bias->expand(result.sizes), batch);
  const Groups groups{Groups::Along::M, product.group_ends.value_or(View{})};
  if (product.group_ends) problem.groups = &groups;
  gemm(result.device(), problem);
}

void expand_packed(const View& result, const PackedWeights& weights) {
  if (result.empty()) return;
  constexpr double kOperationsPerWeight = 8;
  const IndexWidth width(weights.largest_index());
  const int64_t runs = result.numel() / weights.run_length();
  gpu::Launch launch(result.device(), "kernels/quantised/expand.glsl");
  width.define(launch);
  launch.define("RESULT", glsl_name(result.dtype)).writes(result);
  weights.describe(launch, width);
  width.push(launch, runs);
  width.push_divisor(launch, weights.inputs / weights.run_length());
  launch.computes(result.numel(), kOperationsPerWeight)
      .dispatch(divide_up(runs, gpu::kDefaultWorkgroupSize));
}

}  // namespace hekla::kernels
