#include "generated/nested.h"

#include <ATen/ops/_nested_from_padded_native.h>
#include <ATen/ops/add_native.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/mul_native.h>
#include <ATen/ops/native_layer_norm.h>
#include <ATen/ops/native_layer_norm_backward.h>
#include <ATen/ops/to_padded_tensor_native.h>
#include <c10/util/accumulate.h>

#include "aten/ops/nested/sequences.h"
#include "generated/transformer.h"
#include "gpu/support/rounding.h"

namespace hekla::aten::ops {
namespace {

bool is_dense_operand(const at::Tensor& self, const at::Tensor& other) {
  return self.is_nested() && !other.is_nested() && other.dim() == self.dim();
}

// A dense tensor with a part that broadcasts to each member, as a nested one.
at::Tensor spread_like(const at::Tensor& nested, const at::Tensor& dense) {
  const at::Tensor& sizes = member_sizes(nested);
  bool fits = dense.size(0) == nested.size(0);
  for (int64_t dim = 1; fits && dim < dense.dim(); ++dim) {
    fits = dense.size(-dim) == 1 || sizes.select(1, -dim).eq(dense.size(-dim)).all().item<bool>();
  }
  TORCH_CHECK(fits,
              "Expected both self and other to be nested, but got a nested self and non-nested "
              "other of the size ",
              dense.sizes(), ", which does not broadcast to each member.");
  std::vector<at::Tensor> parts = nested.unbind();
  for (int64_t member = 0; member < std::ssize(parts); ++member) {
    parts[member] = dense[member].expand_as(parts[member]).flatten();
  }
  return nested_from(parts.empty() ? dense.new_empty({0}) : at::cat(parts), sizes);
}

}  // namespace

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

std::tuple<at::Tensor, at::Tensor, at::Tensor> nested_native_layer_norm_backward(
    const at::Tensor& gradient, const at::Tensor& input, at::IntArrayRef normalized_shape,
    const at::Tensor& mean, const at::Tensor& scale, const std::optional<at::Tensor>& weight,
    const std::optional<at::Tensor>& bias, std::array<bool, 3> wanted) {
  const auto rows = [&](const at::Tensor& nested) {
    return rows_of(nested, c10::multiply_integers(normalized_shape)).unflatten(1, normalized_shape);
  };
  at::DimVector column(normalized_shape.size() + 1, 1);
  column[0] = mean.numel();
  const auto [of_input, of_weight, of_bias] = at::native_layer_norm_backward(
      rows(gradient), rows(input), normalized_shape, mean.reshape(column), scale.reshape(column),
      weight, bias, wanted);
  return {wanted[0] ? nested_from(of_input, member_sizes(input)) : at::Tensor(), of_weight,
          of_bias};
}

at::Tensor nested_add_Tensor(const at::Tensor& self, const at::Tensor& other,
                             const at::Scalar& alpha) {
  return at::native::NestedTensor_add_Tensor(
      self, is_dense_operand(self, other) ? spread_like(self, other) : other, alpha);
}

at::Tensor nested_mul_Tensor(const at::Tensor& self, const at::Tensor& other) {
  return at::native::NestedTensor_mul_Tensor(
      self, is_dense_operand(self, other) ? spread_like(self, other) : other);
}

// Members are padded to a multiple of eight positions, as on CUDA.
std::tuple<at::Tensor, at::Tensor, at::Tensor> nested_transform_bias_rescale_qkv(
    const at::Tensor& projected, const at::Tensor& bias, int64_t heads) {
  const at::Tensor& sizes = member_sizes(projected);
  TORCH_CHECK(are_sequences(sizes), "_transform_bias_rescale_qkv: expected sequences of one width");
  const Sequences sequences(sizes, projected.device(),
                            gpu::round_up(sizes.select(1, 0).max().item<int64_t>(), 8));
  const at::Tensor rows = rows_of(projected, projected.size(2)).add(bias);
  return ops::_transform_bias_rescale_qkv(sequences.padded(rows), bias.new_zeros(bias.sizes()),
                                          heads);
}

}  // namespace hekla::aten::ops
