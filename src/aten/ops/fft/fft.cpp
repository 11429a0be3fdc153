#include "generated/fft.h"

#include <ATen/native/Resize.h>
#include <ATen/native/SpectralOpsUtils.h>
#include <torch/library.h>

#include <cmath>

#include "aten/core/complex.h"
#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "kernels/fft/fft.h"

namespace hekla::aten::ops {
namespace {

kernels::Signal signal_of(const at::Tensor& tensor) {
  return {tensor.is_complex() ? part_of(tensor, 0) : view_of(tensor), tensor.is_complex()};
}

void check_input(const at::Tensor& input, at::IntArrayRef dims, bool is_complex) {
  const at::ScalarType parts = c10::toRealValueType(input.scalar_type());
  TORCH_CHECK(input.is_complex() == is_complex &&
                  (parts == at::kHalf || parts == at::kFloat || parts == at::kDouble),
              "Unsupported dtype ", input.scalar_type());
  for (const int64_t dim : dims) {
    TORCH_CHECK_INDEX(dim >= 0 && dim < input.dim(), "Dimension ", dim, " is out of range");
    TORCH_CHECK(input.size(dim) > 0, "Invalid number of data points (0) specified");
  }
}

bool has_halves(const at::Tensor& tensor) {
  return c10::toRealValueType(tensor.scalar_type()) == at::kHalf;
}

// float16 is transformed in float32.
at::Tensor widened(const at::Tensor& input) {
  return has_halves(input) ? input.to(input.is_complex() ? at::kComplexFloat : at::kFloat) : input;
}

at::Tensor narrowed_like(const at::Tensor& input, const at::Tensor& result) {
  return has_halves(input) ? result.to(result.is_complex() ? at::kComplexHalf : at::kHalf) : result;
}

// The functions of torch.fft take float16 only on the devices that they know by name.
void transform_any_dtype(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  c10::IValue& first = *(stack->end() - std::ssize(op.schema().arguments()));
  const at::Tensor input = first.toTensor();
  first = widened(input);
  op.callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, *stack);
  stack->back() = narrowed_like(input, stack->back().toTensor());
}

void register_transforms(torch::Library& library) {
  for (const char* kind : {"fft", "ifft", "rfft", "irfft", "hfft", "ihfft"}) {
    for (const char* rank : {"", "2", "n"}) {
      library.impl(c10::str("fft_", kind, rank).c_str(),
                   torch::CppFunction::makeFromBoxedFunction<&transform_any_dtype>());
    }
  }
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) { register_transforms(library); }
TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) { register_transforms(library); }

// Along one dimension, into a new tensor of `type` that has `kept` values there.
at::Tensor transformed(const at::Tensor& input, int64_t dim, int64_t length, int64_t normalization,
                       bool is_forward, at::ScalarType type, int64_t kept) {
  using Mode = at::native::fft_norm_mode;
  const auto mode = static_cast<Mode>(normalization);
  const auto count = static_cast<double>(length);
  const double divisor = mode == Mode::by_root_n ? std::sqrt(count) : count;
  at::DimVector sizes(input.sizes());
  sizes[dim] = kept;
  at::Tensor output = new_tensor(input, sizes, type);
  kernels::fft({static_cast<int>(dim), length, !is_forward, mode == Mode::none ? 1 : 1 / divisor},
               signal_of(output), signal_of(input));
  return output;
}

at::Tensor along_each(at::Tensor values, at::IntArrayRef dims, int64_t normalization,
                      bool is_forward) {
  for (const int64_t dim : dims) {
    const int64_t length = values.size(dim);
    values =
        transformed(values, dim, length, normalization, is_forward, values.scalar_type(), length);
  }
  return values;
}

at::IntArrayRef all_but_last(at::IntArrayRef dims) {
  TORCH_CHECK(!dims.empty(), "A real transform needs at least one dimension");
  return dims.slice(0, dims.size() - 1);
}

at::Tensor& copy_out(const at::Tensor& result, at::Tensor& out) {
  at::native::resize_output(out, result.sizes());
  return out.copy_(result);
}

}  // namespace

at::Tensor _fft_c2c(const at::Tensor& self, at::IntArrayRef dim, int64_t normalization,
                    bool forward) {
  check_input(self, dim, true);
  return dim.empty() ? self.clone()
                     : narrowed_like(self, along_each(widened(self), dim, normalization, forward));
}

at::Tensor _fft_r2c(const at::Tensor& self, at::IntArrayRef dim, int64_t normalization,
                    bool onesided) {
  check_input(self, dim, false);
  const at::IntArrayRef others = all_but_last(dim);
  const int64_t length = self.size(dim.back());
  const at::Tensor input = widened(self);
  return narrowed_like(self, along_each(transformed(input, dim.back(), length, normalization, true,
                                                    c10::toComplexType(input.scalar_type()),
                                                    onesided ? length / 2 + 1 : length),
                                        others, normalization, true));
}

at::Tensor _fft_c2r(const at::Tensor& self, at::IntArrayRef dim, int64_t normalization,
                    int64_t last_dim_size) {
  check_input(self, dim, true);
  const at::IntArrayRef others = all_but_last(dim);
  TORCH_CHECK(last_dim_size > 0, "Invalid number of data points (", last_dim_size, ") specified");
  const at::Tensor half = widened(self.narrow(dim.back(), 0, last_dim_size / 2 + 1));
  return narrowed_like(self, transformed(along_each(half, others, normalization, false), dim.back(),
                                         last_dim_size, normalization, false,
                                         c10::toRealValueType(half.scalar_type()), last_dim_size));
}

at::Tensor& _fft_c2c_out(const at::Tensor& self, at::IntArrayRef dim, int64_t normalization,
                         bool forward, at::Tensor& out) {
  return copy_out(ops::_fft_c2c(self, dim, normalization, forward), out);
}

at::Tensor& _fft_r2c_out(const at::Tensor& self, at::IntArrayRef dim, int64_t normalization,
                         bool onesided, at::Tensor& out) {
  return copy_out(ops::_fft_r2c(self, dim, normalization, onesided), out);
}

at::Tensor& _fft_c2r_out(const at::Tensor& self, at::IntArrayRef dim, int64_t normalization,
                         int64_t last_dim_size, at::Tensor& out) {
  return copy_out(ops::_fft_c2r(self, dim, normalization, last_dim_size), out);
}

}  // namespace hekla::aten::ops
