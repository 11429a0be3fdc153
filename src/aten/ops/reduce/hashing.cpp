#include "generated/hashing.h"

#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "kernels/reduce/reductions.h"

namespace hekla::aten::ops {

void hash_tensor_out(const at::Tensor& self, at::IntArrayRef dims, bool /*keepdim*/, int64_t mode,
                     const at::Tensor& out) {
  TORCH_CHECK(mode == 0, "Unknown hash_tensor mode: ", mode);
  TORCH_CHECK_NOT_IMPLEMENTED(!self.is_complex(), "\"xor_sum\" not implemented for '",
                              self.scalar_type(), "'");
  const at::Tensor words =
      self.is_floating_point() ? self.to(at::kDouble).view(at::kLong) : self.to(at::kLong);
  kernels::exclusive_or(bits_of(out), view_of(words), axes_of(dims, self));
}

}  // namespace hekla::aten::ops
