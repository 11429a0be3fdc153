#include "aten/elementwise.h"

#include <c10/core/DynamicCast.h>

#include "aten/operands.h"

namespace hekla::aten {
namespace {

using kernels::DType;

bool accepts(Types types, DType dtype) {
  const bool is_bool = dtype == DType::Bool;
  switch (types) {
    case Types::Numeric:
      return !is_bool;
    case Types::Floating:
      return is_floating(dtype);
    case Types::Integral:
      return !is_floating(dtype);
    case Types::Integer:
      return !is_floating(dtype) && !is_bool;
    default:
      return true;
  }
}

template <class To>
To read_as(const at::TensorBase& scalar) {
  return c10::fetch_and_cast<To>(scalar.scalar_type(), scalar.const_data_ptr());
}

// A zero-dimensional CPU tensor, converted as PyTorch's CPU kernels would see it.
kernels::Scalar host_operand(const at::TensorBase& scalar, DType dtype) {
  switch (dtype) {
    case DType::Bool:
      return read_as<bool>(scalar);
    case DType::UInt8:
      return read_as<uint8_t>(scalar);
    case DType::Int8:
      return read_as<int8_t>(scalar);
    case DType::Int16:
      return read_as<int16_t>(scalar);
    case DType::Int32:
      return read_as<int32_t>(scalar);
    case DType::Int64:
      return read_as<int64_t>(scalar);
    case DType::Float16:
      return static_cast<float>(read_as<at::Half>(scalar));
    case DType::BFloat16:
      return static_cast<float>(read_as<at::BFloat16>(scalar));
    case DType::Float32:
      return read_as<float>(scalar);
    default:
      return read_as<double>(scalar);
  }
}

}  // namespace

kernels::View view_of(const at::TensorIteratorBase& iterator, int operand) {
  check_storage(iterator.tensor_base(operand));
  kernels::View view;
  view.address = reinterpret_cast<gpu::Address>(iterator.data_ptr(operand));
  view.dtype = dtype_of(iterator.dtype(operand));
  const at::IntArrayRef byte_strides = iterator.strides(operand);
  const int64_t size = size_of(view.dtype);
  for (int dim = iterator.ndim() - 1; dim >= 0; --dim) {
    view.sizes.push_back(iterator.shape()[dim]);
    view.strides.push_back(byte_strides[dim] / size);
  }
  return view;
}

void run_elementwise(const Elementwise& op, const at::TensorIteratorBase& iterator,
                     std::initializer_list<at::Scalar> scalars) {
  const at::ScalarType type = op.in_output_dtype ? iterator.dtype(0) : iterator.common_dtype();
  const DType common = dtype_of(type);
  TORCH_CHECK_NOT_IMPLEMENTED(accepts(op.types, common), '"', op.function.name,
                              "\" not implemented for '", type, "'");
  if (iterator.numel() == 0) return;

  kernels::Map map(op.function, common, view_of(iterator, 0));
  for (int operand = 1; operand < iterator.ntensors(); ++operand) {
    const at::TensorBase& tensor = iterator.tensor_base(operand);
    if (operand < iterator.noutputs()) {
      map.output(view_of(iterator, operand));
    } else if (tensor.is_cpu() && tensor.dim() == 0) {
      const bool is_precise = op.precise_scalars && is_floating(common);
      map.input(host_operand(tensor, is_precise ? value_type(common) : common));
    } else {
      map.input(view_of(iterator, operand));
    }
  }
  for (const at::Scalar& scalar : scalars) map.input(scalar_of(scalar));
  map.run();
}

}  // namespace hekla::aten
