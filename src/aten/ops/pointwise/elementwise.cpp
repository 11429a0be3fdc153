#include "aten/ops/pointwise/elementwise.h"

#include <c10/core/DynamicCast.h>

#include "aten/core/complex.h"
#include "aten/core/operands.h"
#include "kernels/elementwise/copy.h"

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

// `convert` takes a value of the dtype's C++ type, and returns another.
template <class Convert>
kernels::Scalar converted(DType dtype, const Convert& convert) {
  switch (dtype) {
    case DType::Bool:
      return convert(bool{});
    case DType::UInt8:
      return convert(uint8_t{});
    case DType::Int8:
      return convert(int8_t{});
    case DType::Int16:
      return convert(int16_t{});
    case DType::Int32:
      return convert(int32_t{});
    case DType::Int64:
      return convert(int64_t{});
    case DType::Float16:
      return static_cast<float>(convert(at::Half{}));
    case DType::BFloat16:
      return static_cast<float>(convert(at::BFloat16{}));
    case DType::Float32:
      return convert(float{});
    default:
      return convert(double{});
  }
}

// A zero-dimensional CPU tensor, converted as PyTorch's CPU kernels would see it.
kernels::Scalar host_operand(const at::TensorBase& scalar, DType dtype) {
  return converted(dtype, [&]<class To>(To) {
    return c10::fetch_and_cast<To>(scalar.scalar_type(), scalar.const_data_ptr());
  });
}

bool is_host_operand(const at::TensorBase& tensor) { return tensor.is_cpu() && tensor.dim() == 0; }

void run_complex(const char* function, DType parts, const at::TensorIteratorBase& iterator,
                 std::initializer_list<at::Scalar> scalars) {
  kernels::Map map({kComplexFunctions, function}, parts, view_of(iterator, 0));
  if (isComplexType(iterator.dtype(0))) map.output(view_of(iterator, 0, 1));
  const auto add_number = [&](c10::complex<double> value) {
    map.input(value.real()).input(value.imag());
  };
  for (int operand = 1; operand < iterator.ntensors(); ++operand) {
    const at::TensorBase& tensor = iterator.tensor_base(operand);
    if (is_host_operand(tensor)) {
      add_number(
          c10::fetch_and_cast<c10::complex<double>>(tensor.scalar_type(), tensor.const_data_ptr()));
    } else {
      map.input(view_of(iterator, operand));
      tensor.is_complex() ? map.input(view_of(iterator, operand, 1)) : map.input(0);
    }
  }
  for (const at::Scalar& scalar : scalars) add_number(scalar.toComplexDouble());
  map.run();
}

}  // namespace

kernels::Scalar scalar_as(const at::Scalar& scalar, DType dtype) {
  return converted(dtype, [&]<class To>(To) { return scalar.to<To>(); });
}

kernels::View view_of(const at::TensorIteratorBase& iterator, int operand, int part) {
  check_storage(iterator.tensor_base(operand), /*is_only_read=*/operand >= iterator.noutputs());
  kernels::View view;
  view.dtype = dtype_of(c10::toRealValueType(iterator.dtype(operand)));
  const int64_t size = size_of(view.dtype);
  view.address = reinterpret_cast<gpu::Address>(iterator.data_ptr(operand)) + part * size;
  const at::IntArrayRef byte_strides = iterator.strides(operand);
  for (int dim = iterator.ndim() - 1; dim >= 0; --dim) {
    view.sizes.push_back(iterator.shape()[dim]);
    view.strides.push_back(byte_strides[dim] / size);
  }
  return view;
}

void run_elementwise(const Elementwise& op, const at::TensorIteratorBase& iterator,
                     std::initializer_list<at::Scalar> scalars) {
  const at::ScalarType type = op.in_output_dtype ? iterator.dtype(0) : iterator.common_dtype();
  const DType common = dtype_of(c10::toRealValueType(type));
  const bool is_complex = isComplexType(type);
  TORCH_CHECK_NOT_IMPLEMENTED(is_complex ? op.takes_complex : accepts(op.types, common), '"',
                              op.function.name, "\" not implemented for '", type, "'");
  if (iterator.numel() == 0) return;
  if (is_complex) {
    run_complex(op.function.name, common, iterator, scalars);
    return;
  }
  if (isComplexType(iterator.dtype(0))) kernels::fill(view_of(iterator, 0, 1), 0);

  kernels::Map map(op.function, common, view_of(iterator, 0));
  for (int operand = 1; operand < iterator.ntensors(); ++operand) {
    const at::TensorBase& tensor = iterator.tensor_base(operand);
    if (operand < iterator.noutputs()) {
      map.output(view_of(iterator, operand));
    } else if (is_host_operand(tensor)) {
      const bool is_precise = op.precise_scalars && is_floating(common);
      map.input(host_operand(tensor, is_precise ? value_type(common) : common));
    } else {
      map.input(view_of(iterator, operand));
    }
  }
  const bool is_rounded = op.rounded_scalars || !is_floating(common);
  for (const at::Scalar& scalar : scalars) {
    map.input(is_rounded ? scalar_as(scalar, common) : scalar_of(scalar));
  }
  map.run();
}

}  // namespace hekla::aten
