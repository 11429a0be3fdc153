#include "generated/softmax.h"

#include <limits>

#include "aten/core/results.h"
#include "kernels/reduce/softmax.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using kernels::Softmax;

void forward(Softmax kind, const Tensor& self, int64_t dim, const Tensor& out) {
  if (self.numel() > 0) check_floating(self, "softmax");
  kernels::softmax(kind, rows_of(out), rows_of(with_dense_rows(self)), wrap_dim(dim, self));
}

void backward(Softmax kind, const Tensor& gradient, const Tensor& output, int64_t dim,
              const Tensor& out) {
  check_floating(gradient, "softmax_backward");
  TORCH_CHECK(gradient.sizes() == output.sizes(), "softmax_backward: the gradient has size ",
              gradient.sizes(), ", but the output has size ", output.sizes());
  kernels::softmax_backward(kind, rows_of(out), rows_of(with_dense_rows(gradient)), rows_of(output),
                            wrap_dim(dim, output));
}

}  // namespace

void _softmax_out(const Tensor& self, int64_t dim, bool /*half_to_float*/, const Tensor& out) {
  forward(Softmax::Plain, self, dim, out);
}

void _log_softmax_out(const Tensor& self, int64_t dim, bool /*half_to_float*/, const Tensor& out) {
  forward(Softmax::Log, self, dim, out);
}

Tensor _safe_softmax(const Tensor& self, int64_t dim, std::optional<at::ScalarType> dtype) {
  const Tensor input = dtype ? self.to(*dtype) : self;
  Tensor out = new_tensor(input, input.sizes());
  forward(Softmax::Safe, input, dim, out);
  return out;
}

Tensor _masked_softmax(const Tensor& self, const Tensor& mask, std::optional<int64_t> dim,
                       std::optional<int64_t> mask_type) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "Mask should be a boolean tensor");
  // A padding mask has a row for each sample, where other masks have one for each query.
  constexpr int64_t kPaddingMask = 1;
  const bool is_padding = mask_type == kPaddingMask && mask.dim() == 2 && self.dim() == 4;
  const Tensor hidden = is_padding ? mask.unsqueeze(1).unsqueeze(1) : mask;
  return self.masked_fill(hidden, -std::numeric_limits<double>::infinity())
      .softmax(dim.value_or(-1));
}

Tensor _masked_softmax_backward(const Tensor& gradient, const Tensor& output, const Tensor& mask,
                                std::optional<int64_t> dim) {
  Tensor out = new_tensor(output, output.sizes());
  backward(Softmax::Plain, gradient.masked_fill(mask, 0), output.masked_fill(mask, 0),
           dim.value_or(-1), out);
  return out;
}

void _softmax_backward_data_out(const Tensor& gradient, const Tensor& output, int64_t dim,
                                at::ScalarType /*input_dtype*/, const Tensor& out) {
  backward(Softmax::Plain, gradient, output, dim, out);
}

void _log_softmax_backward_data_out(const Tensor& gradient, const Tensor& output, int64_t dim,
                                    at::ScalarType /*input_dtype*/, const Tensor& out) {
  backward(Softmax::Log, gradient, output, dim, out);
}

}  // namespace hekla::aten::ops
