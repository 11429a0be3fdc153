#include "aten/ops/index/row_products.h"

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "gpu/support/error.h"
#include "kernels/gather/row_products.h"

namespace hekla::aten {

using at::Tensor;

Tensor row_products(const Tensor& left, const Tensor& left_rows, const Tensor& right,
                    const Tensor& right_rows) {
  check_floating(left);
  for (const Tensor* other : {&left_rows, &right, &right_rows}) check_same_device(left, *other);
  TORCH_CHECK(left.dim() == 2 && right.dim() == 2 && left.size(1) == right.size(1) &&
                  left.dtype() == right.dtype(),
              gpu::current_operator(), ": expected matrices of one width and dtype, but got ",
              left.sizes(), " of ", left.scalar_type(), " and ", right.sizes(), " of ",
              right.scalar_type());
  check_sizes("the indices", right_rows, {left_rows.numel()});
  const Tensor products = left.new_empty({right_rows.numel()});
  kernels::multiply_rows(view_of(products), view_of(left), view_of(left_rows.contiguous()),
                         view_of(right), view_of(right_rows.contiguous()));
  return products;
}

}  // namespace hekla::aten
