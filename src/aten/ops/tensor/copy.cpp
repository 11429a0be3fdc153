#include "generated/copy.h"

#include <ATen/Dispatch_v2.h>
#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <c10/util/Load.h>

#include <array>
#include <cstring>

#include "aten/backend/fallback.h"
#include "aten/core/arguments.h"
#include "aten/core/conversions.h"
#include "aten/core/operands.h"
#include "aten/device/allocator.h"
#include "gpu/transfer.h"
#include "kernels/elementwise/copy.h"

#define HEKLA_DISPATCH_EVERY_DTYPE(type, name, ...)                                                \
  AT_DISPATCH_V2(type, name, AT_WRAP(__VA_ARGS__), AT_EXPAND(AT_ALL_TYPES_AND_COMPLEX), at::kBool, \
                 at::kHalf, at::kBFloat16, at::kComplexHalf, AT_EXPAND(AT_FLOAT8_TYPES),           \
                 AT_EXPAND(AT_BAREBONES_UNSIGNED_TYPES))

namespace hekla::aten::ops {
namespace {

gpu::Address address_of(const at::Tensor& tensor) {
  check_storage(tensor);
  return reinterpret_cast<gpu::Address>(tensor.const_data_ptr());
}

bool has_same_flags(const at::Tensor& first, const at::Tensor& second) {
  return first.is_conj() == second.is_conj() && first.is_neg() == second.is_neg();
}

// Whether copying the bytes of one tensor, in order, gives the other.
bool has_same_bytes(const at::Tensor& first, const at::Tensor& second) {
  return first.scalar_type() == second.scalar_type() && first.sizes() == second.sizes() &&
         has_same_flags(first, second) &&
         ((first.is_contiguous() && second.is_contiguous()) ||
          (first.strides() == second.strides() && first.is_non_overlapping_and_dense()));
}

// A tensor on `device` that has the same bytes as the dense `model` would.
at::Tensor twin_of(const at::Tensor& model, at::Device device) {
  at::Tensor twin = at::empty_like(model, model.options().device(device));
  twin._set_conj(model.is_conj());
  twin._set_neg(model.is_neg());
  return twin;
}

void transfer_bytes(const at::Tensor& to, const at::Tensor& from, bool non_blocking) {
  if (from.is_cpu()) {
    gpu::upload(gpu_of(to), address_of(to), from.const_data_ptr(), to.nbytes(), non_blocking);
  } else if (to.is_cpu()) {
    gpu::download(gpu_of(from), to.data_ptr(), address_of(from), to.nbytes(), non_blocking);
  } else {
    gpu::copy_between(gpu_of(to), address_of(to), gpu_of(from), address_of(from), to.nbytes());
  }
}

void copy_on_device(const at::Tensor& to, const at::Tensor& from) {
  if (to.scalar_type() == from.scalar_type() && has_same_flags(to, from)) {
    kernels::copy(bits_of(to), bits_of(from));
  } else if (is_computable(to.scalar_type()) && is_computable(from.scalar_type())) {
    kernels::copy(view_of(to), view_of(from));
    if (to.is_neg() != from.is_neg()) (to.is_neg() ? to._neg_view() : to).neg_();
  } else if (!try_convert(to, from)) {
    note_fallback("aten::copy_", c10::str(" from ", from.scalar_type(), " to ", to.scalar_type()));
    const at::Tensor host = twin_of(to, at::kCPU);
    host.copy_(from);
    to.copy_(host);
  }
}

bool is_on_other_accelerator(const at::Tensor& tensor) {
  return !tensor.is_cpu() && !tensor.is_privateuseone();
}

void copy_across(const at::Tensor& to, const at::Tensor& from, bool non_blocking) {
  if (is_on_other_accelerator(to) || is_on_other_accelerator(from)) {
    to.copy_(from.cpu());
    return;
  }
  if (has_same_bytes(to, from)) {
    transfer_bytes(to, from, non_blocking);
    return;
  }
  // The host converts where that shortens the transfer, or where only it can.
  const bool converts_first =
      from.is_cpu() && (to.scalar_type() != from.scalar_type() || !has_same_flags(to, from)) &&
      (to.itemsize() < from.itemsize() || !is_computable(from.scalar_type()) ||
       !is_computable(to.scalar_type()));
  at::Tensor packed = from;
  if (converts_first || !from.is_non_overlapping_and_dense()) {
    const at::Tensor& model = converts_first ? to : from;
    packed = at::empty_like(from, from.options().dtype(model.scalar_type()));
    packed._set_conj(model.is_conj());
    packed._set_neg(model.is_neg());
    if (from.is_cpu()) gpu::wait_for_transfers(from.const_data_ptr(), /*writes=*/false);
    packed.copy_(from);
    if (has_same_bytes(to, packed)) {
      transfer_bytes(to, packed, non_blocking);
      return;
    }
  }
  const at::Tensor arrived = twin_of(packed, to.device());
  transfer_bytes(arrived, packed, non_blocking && !to.is_cpu());
  if (to.is_cpu()) gpu::wait_for_transfers(to.const_data_ptr(), /*writes=*/true);
  to.copy_(arrived);
}

}  // namespace

at::Tensor _copy_from(const at::Tensor& self, const at::Tensor& dst, bool non_blocking) {
  if (self.sizes() != dst.sizes()) {
    TORCH_CHECK(at::is_expandable_to(self.sizes(), dst.sizes()), "output with shape ", dst.sizes(),
                " doesn't match the broadcast shape ",
                at::IntArrayRef(at::infer_size_dimvector(dst.sizes(), self.sizes())));
  }
  if (dst.numel() == 0) return dst;
  at::assert_no_internal_overlap(dst);
  if (self.device() == dst.device()) {
    at::assert_no_partial_overlap(dst, self);
    copy_on_device(dst, self);
  } else {
    copy_across(dst, self, non_blocking);
  }
  return dst;
}

at::Tensor _copy_from_and_resize(const at::Tensor& self, const at::Tensor& dst) {
  if (dst.is_sparse()) {
    return dst.sparse_resize_and_clear_(self.sizes(), self.sparse_dim(), self.dense_dim())
        .copy_(self);
  }
  if (dst.sizes() != self.sizes()) dst.resize_(self.sizes());
  return ops::_copy_from(self, dst, false);
}

at::Scalar _local_scalar_dense(const at::Tensor& self) {
  TORCH_CHECK(self.numel() > 0, "_local_scalar_dense: Empty tensor not supported");
  alignas(16) std::array<std::byte, 16> bytes{};
  gpu::download(gpu_of(self), bytes.data(), address_of(self), self.itemsize());
  at::Scalar result;
  HEKLA_DISPATCH_EVERY_DTYPE(self.scalar_type(), "item",
                             [&] { result = at::Scalar(c10::load<scalar_t>(bytes.data())); });
  return result;
}

at::Tensor& fill__Scalar(at::Tensor& self, const at::Scalar& value) {
  // The CPU rounds a number for a single narrow element unchecked, and `where` counts on that.
  const bool is_unchecked = self.numel() == 1 && at::isReducedFloatingType(self.scalar_type());
  std::array<int64_t, 2> words{};
  HEKLA_DISPATCH_EVERY_DTYPE(self.scalar_type(), "fill", [&] {
    const auto element =
        is_unchecked ? c10::convert<scalar_t>(value.toDouble()) : value.to<scalar_t>();
    std::memcpy(words.data(), &element, sizeof element);
  });
  const kernels::View bits = bits_of(self);
  if (self.itemsize() < 16) {
    kernels::fill(bits, words[0]);
  } else {
    for (const int half : {0, 1}) kernels::fill(bits.select(bits.rank() - 1, half), words[half]);
  }
  return self;
}

at::Tensor& fill__Tensor(at::Tensor& self, const at::Tensor& value) {
  TORCH_CHECK(value.dim() == 0, "fill_ only supports 0-dimension value tensor but got tensor with ",
              value.dim(), " dimensions.");
  if (self.device() != value.device()) return self.fill_(value.item());
  if (self.numel() > 0) copy_on_device(self, self.is_alias_of(value) ? value.clone() : value);
  return self;
}

at::Tensor& zero_(at::Tensor& self) {
  kernels::fill(bits_of(self), 0);
  return self;
}

}  // namespace hekla::aten::ops
