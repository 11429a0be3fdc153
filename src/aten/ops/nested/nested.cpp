#include "generated/nested.h"

#include <ATen/ops/_nested_from_padded_native.h>
#include <ATen/ops/native_layer_norm.h>
#include <ATen/ops/to_padded_tensor_native.h>
#include <c10/util/accumulate.h>

#include "aten/ops/nested/sequences.h"
#include "generated/transformer.h"

namespace hekla::aten::ops {

// PyTorch's general forms of this and the next launch several kernels for each member.
at::Tensor _nested_from_padded(const at::Tensor& padded, const at::Tensor& cpu_nested_shape_example,
                               bool fuse_transform_0213) {
  const at::Tensor& sizes = cpu_nested_shape_example;
  TORCH_CHECK(sizes.is_cpu(), "The sizes of a nested tensor must be on the CPU.");
  if (!fuse_transform_0213 && padded.dim() == 3 && are_sequences(sizes) &&
      sizes.size(0) == padded.size(0) && sizes[0][1].item<int64_t>() == padded.size(2)) {
    const Sequences sequences(sizes, padded.device(), padded.size(1));
    if (sequences.length() == padded.size(1)) return nested_from(sequences.packed(padded), sizes);
  }
  return at::native::nested_from_padded_generic(padded, sizes, fuse_transform_0213);
}

at::Tensor nested_to_padded_tensor(const at::Tensor& self, double padding,
                                   at::OptionalIntArrayRef output_size) {
  const at::Tensor& sizes = member_sizes(self);
  if (self.is_floating_point() && are_sequences(sizes) &&
      (!output_size || output_size->size() == 3)) {
    const Sequences sequences(sizes, self.device(), output_size ? (*output_size)[1] : 0);
    if (!output_size || output_size->equals({self.size(0), sequences.length(), self.size(2)})) {
      return sequences.padded(rows_of(self, self.size(2)), padding);
    }
  }
  return at::native::NestedTensor_to_padded_tensor_generic(self, padding, output_size);
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> nested_native_layer_norm(
    const at::Tensor& input, at::IntArrayRef normalized_shape,
    const std::optional<at::Tensor>& weight, const std::optional<at::Tensor>& bias, double eps) {
  const int64_t first = input.dim() - std::ssize(normalized_shape);
  const int64_t width = c10::multiply_integers(normalized_shape);
  bool fits = first > 0 && width > 0;
  for (int64_t dim = first; fits && dim < input.dim(); ++dim) {
    fits = input.size(dim) == normalized_shape[dim - first];
  }
  TORCH_CHECK(fits, "layer_norm: each member of the nested tensor must end in the sizes ",
              normalized_shape);
  const auto [output, mean, scale] = at::native_layer_norm(
      rows_of(input, width).unflatten(1, normalized_shape), normalized_shape, weight, bias, eps);
  return {nested_from(output, member_sizes(input)), mean.flatten(), scale.flatten()};
}

}  // namespace hekla::aten::ops
