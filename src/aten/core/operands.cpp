#include "aten/core/operands.h"

#include "aten/device/allocator.h"
#include "gpu/support/error.h"

namespace hekla::aten {
namespace {

using kernels::DType;

kernels::View view_as(const at::TensorBase& tensor, DType dtype) {
  check_storage(tensor);
  return {reinterpret_cast<gpu::Address>(tensor.const_data_ptr()), dtype, dims_of(tensor.sizes()),
          dims_of(tensor.strides())};
}

}  // namespace

gpu::Device& gpu_of(const at::TensorBase& tensor) {
  TORCH_CHECK(tensor.is_privateuseone(), gpu::current_operator(),
              ": Expected all tensors to be on the same device, but found hekla and ",
              tensor.device(), ". Move them with .to(device).");
  return gpu::device(tensor.device().index());
}

std::optional<DType> find_dtype(at::ScalarType type) {
  switch (type) {
    case at::kBool:
      return DType::Bool;
    case at::kByte:
      return DType::UInt8;
    case at::kChar:
      return DType::Int8;
    case at::kShort:
      return DType::Int16;
    case at::kInt:
      return DType::Int32;
    case at::kLong:
      return DType::Int64;
    case at::kHalf:
      return DType::Float16;
    case at::kBFloat16:
      return DType::BFloat16;
    case at::kFloat:
      return DType::Float32;
    case at::kDouble:
      return DType::Float64;
    default:
      return std::nullopt;
  }
}

DType dtype_of(at::ScalarType type) {
  const std::optional<DType> dtype = find_dtype(type);
  if (!dtype) {
    gpu::raise(gpu::ErrorKind::NotImplemented, gpu::current_operator(), " is not implemented for '",
               type, "' on hekla. Cast the tensor, or move it to the CPU.");
  }
  return *dtype;
}

void check_storage(const at::TensorBase& tensor, bool is_only_read) {
  if (tensor.numel() == 0) return;
  int64_t end = tensor.storage_offset() + 1;
  const at::IntArrayRef sizes = tensor.sizes();
  const at::IntArrayRef strides = tensor.strides();
  for (size_t dim = 0; dim < sizes.size(); ++dim) end += (sizes[dim] - 1) * strides[dim];
  const size_t needed = static_cast<size_t>(end) * tensor.itemsize();
  TORCH_CHECK(needed <= tensor.storage().nbytes(), gpu::current_operator(), ": a tensor of size ",
              sizes, " needs ", needed, " bytes, but its storage has ", tensor.storage().nbytes(),
              ". The storage was freed or resized.");
  if (!is_only_read) own_memory(tensor.storage());
  note_supplier(tensor.storage());
}

kernels::View view_of(const at::TensorBase& tensor) {
  return view_as(tensor, dtype_of(tensor.scalar_type()));
}

std::optional<kernels::View> optional_view_of(const at::Tensor& tensor) {
  return tensor.defined() ? std::optional(view_of(tensor)) : std::nullopt;
}

std::optional<kernels::View> optional_view_of(const std::optional<at::Tensor>& tensor) {
  return tensor ? optional_view_of(*tensor) : std::nullopt;
}

kernels::View bits_of(const at::TensorBase& tensor) {
  const auto size = static_cast<int64_t>(tensor.itemsize());
  kernels::View view = view_as(tensor, kernels::bits_type(size));
  if (size == 16) {
    for (int64_t& stride : view.strides) stride *= 2;
    view.sizes.push_back(2);
    view.strides.push_back(1);
  }
  return view;
}

gpu::Range reach_of(const at::TensorBase& tensor) {
  check_storage(tensor);
  const c10::Storage& storage = tensor.storage();
  const auto begin = reinterpret_cast<gpu::Address>(storage.data());
  return {begin + tensor.storage_offset() * tensor.itemsize(), begin, begin + storage.nbytes()};
}

kernels::Scalar scalar_of(const at::Scalar& scalar) {
  if (!scalar.isIntegral(/*includeBool=*/true)) return scalar.toDouble();
  if (scalar.type() == at::kUInt64) return scalar.toUInt64();
  return scalar.toLong();
}

}  // namespace hekla::aten
