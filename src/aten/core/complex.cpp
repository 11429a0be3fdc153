#include "aten/core/complex.h"

#include "aten/core/operands.h"

namespace hekla::aten {

kernels::View part_of(const at::TensorBase& tensor, int part) {
  check_storage(tensor);
  const kernels::DType dtype = dtype_of(c10::toRealValueType(tensor.scalar_type()));
  kernels::View view{
      reinterpret_cast<gpu::Address>(tensor.const_data_ptr()) + part * size_of(dtype), dtype,
      dims_of(tensor.sizes()), dims_of(tensor.strides())};
  if (tensor.is_complex()) {
    for (int64_t& stride : view.strides) stride *= 2;
  }
  return view;
}

}  // namespace hekla::aten
