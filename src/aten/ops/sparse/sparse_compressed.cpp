#include "generated/sparse_compressed.h"

#include <ATen/ops/_convert_indices_from_coo_to_csr.h>
#include <ATen/ops/_sparse_compressed_tensor_unsafe.h>
#include <ATen/ops/_to_sparse_native.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include "aten/ops/sparse/sparse_entries.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using DenseDims = std::optional<int64_t>;

bool has_blocks(at::Layout layout) { return layout == at::kSparseBsr || layout == at::kSparseBsc; }

// PyTorch's own conversion of single entries to blocks takes them to the CPU.
Tensor to_blocks(const Tensor& self, at::Layout layout, at::IntArrayRef block) {
  TORCH_CHECK(self.dim() - self.dense_dim() == 2, "conversion from ", self.layout(), " to ", layout,
              " for batched inputs is not supported");
  TORCH_CHECK(block.size() == 2 && block[0] > 0 && block[1] > 0 && self.size(0) % block[0] == 0 &&
                  self.size(1) % block[1] == 0,
              "tensor sparse size (", self.size(0), ",", self.size(1),
              ") must be divisible by given blocksize (", c10::Join(",", block), ")");
  const Tensor coo = coalesced(self);
  const Tensor indices = coo._indices();
  const int major = layout == at::kSparseBsr ? 0 : 1;
  const int minor = 1 - major;
  const Groups blocks = group_entries(at::stack({indices[major].floor_divide(block[major]),
                                                 indices[minor].floor_divide(block[minor])}),
                                      {self.size(major), self.size(minor)});
  at::DimVector sizes{blocks.indices.size(1), block[0], block[1]};
  sizes.append(self.sizes().begin() + 2, self.sizes().end());
  const Tensor values = coo._values().new_zeros(sizes).index_put_(
      {blocks.owners, indices[0].remainder(block[0]), indices[1].remainder(block[1])},
      coo._values());
  const auto type =
      (self.layout() == at::kSparseCsr ? self.col_indices() : self.row_indices()).dtype();
  const Tensor starts =
      at::_convert_indices_from_coo_to_csr(blocks.indices[0], self.size(major) / block[major]);
  return at::_sparse_compressed_tensor_unsafe(starts.to(type), blocks.indices[1].to(type), values,
                                              self.sizes(), self.options().layout(layout));
}

}  // namespace

Tensor compressed_to_sparse_bsr(const Tensor& self, at::IntArrayRef block, DenseDims dense_dims) {
  return compressed_to_sparse(self, at::kSparseBsr, block, dense_dims);
}

Tensor compressed_to_sparse_bsc(const Tensor& self, at::IntArrayRef block, DenseDims dense_dims) {
  return compressed_to_sparse(self, at::kSparseBsc, block, dense_dims);
}

Tensor compressed_to_sparse(const Tensor& self, std::optional<at::Layout> layout,
                            at::OptionalIntArrayRef block, DenseDims dense_dims) {
  if (layout && has_blocks(*layout) && !has_blocks(self.layout()) && block && !dense_dims) {
    return to_blocks(self, *layout, *block);
  }
  return at::native::sparse_compressed_to_sparse(self, layout, block, dense_dims);
}

Tensor& compressed_add_out(const Tensor& self, const Tensor& other, const at::Scalar& alpha,
                           Tensor& out) {
  // As on the CPU, `alpha` scales the sparse operand in either order.
  if (other.layout() == at::kStrided) return write_entries(out, other.add(coalesced(self), alpha));
  if (self.layout() == at::kStrided) return write_entries(out, self.add(coalesced(other), alpha));
  TORCH_CHECK(self.sizes() == other.sizes(),
              "add: Expected input tensors to have the same shape, but got ", self.sizes(), " and ",
              other.sizes());
  return write_entries(out, in_layout_of(self, coalesced(self).add(coalesced(other), alpha)));
}

// PyTorch's own leaves the offsets as memory has them, which its checks then refuse.
Tensor compressed_empty_memory_format(at::IntArrayRef size, std::optional<at::ScalarType> dtype,
                                      std::optional<at::Layout> layout,
                                      std::optional<at::Device> device,
                                      std::optional<bool> pin_memory,
                                      std::optional<at::MemoryFormat> /*memory_format*/) {
  TORCH_CHECK(
      size.size() >= 2 && layout && !has_blocks(*layout),
      "torch.empty: a sparse compressed tensor needs two or more dimensions, and no blocks");
  const auto options = at::TensorOptions().device(device).pinned_memory(pin_memory);
  at::DimVector sizes(size.slice(0, size.size() - 1));
  sizes.back() = size[size.size() - (layout == at::kSparseCsr ? 2 : 1)] + 1;
  const Tensor starts = at::zeros(sizes, options.dtype(at::kLong));
  sizes.back() = 0;
  return at::_sparse_compressed_tensor_unsafe(starts, starts.new_empty(sizes),
                                              at::empty(sizes, options.dtype(dtype)), size,
                                              options.dtype(dtype).layout(layout));
}

}  // namespace hekla::aten::ops
