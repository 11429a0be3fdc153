#include "kernels/gemm/matmul.h"

#include <utility>

#include "kernels/elementwise/copy.h"
#include "kernels/gemm/gemm.h"

namespace hekla::kernels {
namespace {

constexpr int64_t kFewestVectorBytes = 8;
// Copying a factor into vectors pays once each of its elements has this many uses.
constexpr int64_t kFewestUsesToPack = 192;
constexpr int64_t kFewestElementsToPack = int64_t{1} << 16;

// A factor, or a copy of it in `storage` whose lines begin on whole vectors.
View aligned(const View& factor, int64_t uses, std::optional<Temporary>& storage) {
  if (uses < kFewestUsesToPack || factor.numel() < kFewestElementsToPack) return factor;
  const Matrices matrices = matrices_of(factor);
  if (matrices.vector_width(kHalfVectorWidth) * size_of(factor.dtype) >= kFewestVectorBytes)
    return factor;
  const int last = factor.rank() - 1;
  const int inner = matrices.is_row_major() ? last : last - 1;
  View source = factor.transpose(inner, last);
  if (last == 2 && factor.strides[0] == 0) source = source.narrow(0, 0, 1);
  Dims padded = source.sizes;
  padded[last] = round_up(padded[last], kHalfVectorWidth);
  storage.emplace(factor.device(), factor.dtype, padded);
  const View packed = storage->view().narrow(last, 0, source.sizes[last]);
  copy(packed, source);
  return packed.transpose(inner, last).expand(factor.sizes);
}

// The factor's matrices side by side along its dimension `k`, as the columns of one.
Matrices joined(const View& factor, int k) {
  const int line = 3 - k;
  return {factor,
          {},
          {factor.sizes[line], factor.strides[line]},
          Axis(factor.sizes[0], factor.strides[0]).add({factor.sizes[k], factor.strides[k]})};
}

void multiply(Precision precision, const View& result, const View& left, const View& right,
              const std::optional<View>& addend, Scalar alpha, Scalar beta) {
  gpu::Device& device = result.device();
  const int64_t m = result.sizes[result.rank() - 2];
  const int64_t n = result.sizes.back();
  Gemm problem{matrices_of(result), matrices_of(left), matrices_of(right)};
  std::optional<Temporary> left_storage;
  std::optional<Temporary> right_storage;
  if (result.rank() < left.rank()) {
    problem.left = joined(left, 2);
    problem.right = joined(right, 1).transposed();
  } else if (uses_matrix_units(device, left.dtype, precision, m, n)) {
    problem.left = matrices_of(aligned(left, n, left_storage));
    problem.right = matrices_of(aligned(right, m, right_storage));
  }
  // An empty sum is zero whatever alpha is.
  if (problem.k() > 0) problem.alpha = alpha;
  if (addend && beta.real() != 0) {
    problem.addend = matrices_of(addend->expand(result.sizes));
    problem.beta = beta;
  }
  gemm(device, problem, precision);
}

// A matrix of int8 as words of four along its rows: in place, or in `storage` with zeros added.
View in_quads(View bytes, std::optional<Temporary>& storage) {
  constexpr int64_t kQuad = 4;
  const int64_t k = bytes.sizes[1];
  if (bytes.strides[1] != 1 || (k | bytes.strides[0]) % kQuad != 0 || !bytes.is_aligned(kQuad)) {
    storage.emplace(bytes.device(), bytes.dtype, Dims{bytes.sizes[0], round_up(k, kVectorBytes)});
    const View& padded = storage->view();
    fill(padded.narrow(1, k, padded.sizes[1] - k), 0);
    copy(padded.narrow(1, 0, k), bytes);
    bytes = padded;
  }
  return {bytes.address,
          DType::Int32,
          {bytes.sizes[0], bytes.sizes[1] / kQuad},
          {bytes.strides[0] / kQuad, 1}};
}

}  // namespace

Matrices matrices_of(const View& view, int64_t batch) {
  const int row = view.rank() - 2;
  return {view,
          row == 1 ? Axis(view.sizes[0], view.strides[0]) : Axis(batch, 0),
          {view.sizes[row], view.strides[row]},
          {view.sizes[row + 1], view.strides[row + 1]}};
}

void matmul(Precision allowed, const View& result, const View& left, const View& right,
            const std::optional<View>& addend, Scalar alpha, Scalar beta) {
  if (result.empty()) return;
  const Precision precision = precision_for(allowed, result.numel(), left.sizes.back());
  const gpu::Range written = result;
  const bool overwrites_addend =
      addend && written.overlaps(*addend) &&
      (addend->address != result.address || addend->strides != result.strides);
  if (!overwrites_addend && !written.overlaps(left) && !written.overlaps(right)) {
    multiply(precision, result, left, right, addend, alpha, beta);
    return;
  }
  const Temporary apart(result.device(), result.dtype, result.sizes);
  multiply(precision, apart.view(), left, right, addend, alpha, beta);
  copy(result, apart.view());
}

void matmul_int8(const View& result, const View& left, const View& right) {
  // With fewer rows, copying the right factor would take longer than the product.
  constexpr int64_t kFewestRowsToCopyFor = 17;
  if (left.empty() || right.empty() ||
      (left.sizes[0] < kFewestRowsToCopyFor && right.strides[0] != 1)) {
    matmul(Precision::Full, result, left, right);
    return;
  }
  std::optional<Temporary> left_storage;
  std::optional<Temporary> right_storage;
  gemm(result.device(),
       {.result = matrices_of(result),
        .left = matrices_of(in_quads(left, left_storage)),
        .right = matrices_of(in_quads(right.transpose(0, 1), right_storage)).transposed(),
        .has_byte_quads = true});
}

void grouped_matmul(Precision allowed, const View& result, const View& left, const View& right,
                    const View& ends, std::array<const View*, 2> scales) {
  if (result.empty()) return;
  const int64_t count = ends.numel();
  if (count == 0) {
    fill(result, 0);
    return;
  }
  const Groups groups{result.rank() == 2 ? Groups::Along::M : Groups::Along::K, ends};
  const Gemm problem{.result = matrices_of(result, count),
                     .left = matrices_of(left, count),
                     .right = matrices_of(right, count),
                     .scales = scales,
                     .groups = &groups};
  gemm(result.device(), left.rank() == 3 ? problem.transposed() : problem,
       precision_for(allowed, result.numel(), left.sizes.back()));
}

}  // namespace hekla::kernels
