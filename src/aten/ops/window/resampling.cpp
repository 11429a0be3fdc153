#include "generated/resampling.h"

#include "aten/ops/window/windows.h"
#include "kernels/window/resample.h"
#include "kernels/window/resample_by_tables.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using enum kernels::Filter;
using Factor = std::optional<double>;
using Sizes = at::IntArrayRef;

void forward(const Tensor& out, const Tensor& input, const kernels::Resampling& resampling) {
  check_floating(input, at::kByte);
  const WindowViews views(out.dim() - 2, out, input);
  if (input.scalar_type() == at::kByte && out.dim() == 4 && taps_of(resampling.filter) > 1) {
    kernels::resample_by_tables(views, resampling);
  } else {
    kernels::resample(kernels::Pass::Forward, views, resampling);
  }
}

void backward(const Tensor& grad_input, const Tensor& grad_output,
              const kernels::Resampling& resampling) {
  check_floating(grad_output);
  kernels::resample(kernels::Pass::Backward,
                    WindowViews(grad_input.dim() - 2, grad_input, grad_output), resampling);
}

}  // namespace

void upsample_nearest1d_out(const Tensor& self, Sizes /*size*/, Factor width, const Tensor& out) {
  forward(out, self, {Nearest, false, {width}});
}

void upsample_nearest1d_backward_grad_input(const Tensor& grad, Sizes /*size*/,
                                            Sizes /*input_size*/, Factor width, const Tensor& out) {
  backward(out, grad, {Nearest, false, {width}});
}

void upsample_nearest2d_out(const Tensor& self, Sizes /*size*/, Factor height, Factor width,
                            const Tensor& out) {
  forward(out, self, {Nearest, false, {height, width}});
}

void upsample_nearest2d_backward_grad_input(const Tensor& grad, Sizes /*size*/,
                                            Sizes /*input_size*/, Factor height, Factor width,
                                            const Tensor& out) {
  backward(out, grad, {Nearest, false, {height, width}});
}

void upsample_nearest3d_out(const Tensor& self, Sizes /*size*/, Factor depth, Factor height,
                            Factor width, const Tensor& out) {
  forward(out, self, {Nearest, false, {depth, height, width}});
}

void upsample_nearest3d_backward_grad_input(const Tensor& grad, Sizes /*size*/,
                                            Sizes /*input_size*/, Factor depth, Factor height,
                                            Factor width, const Tensor& out) {
  backward(out, grad, {Nearest, false, {depth, height, width}});
}

void _upsample_nearest_exact1d_out(const Tensor& self, Sizes /*size*/, Factor width,
                                   const Tensor& out) {
  forward(out, self, {NearestExact, false, {width}});
}

void _upsample_nearest_exact1d_backward_grad_input(const Tensor& grad, Sizes /*size*/,
                                                   Sizes /*input_size*/, Factor width,
                                                   const Tensor& out) {
  backward(out, grad, {NearestExact, false, {width}});
}

void _upsample_nearest_exact2d_out(const Tensor& self, Sizes /*size*/, Factor height, Factor width,
                                   const Tensor& out) {
  forward(out, self, {NearestExact, false, {height, width}});
}

void _upsample_nearest_exact2d_backward_grad_input(const Tensor& grad, Sizes /*size*/,
                                                   Sizes /*input_size*/, Factor height,
                                                   Factor width, const Tensor& out) {
  backward(out, grad, {NearestExact, false, {height, width}});
}

void _upsample_nearest_exact3d_out(const Tensor& self, Sizes /*size*/, Factor depth, Factor height,
                                   Factor width, const Tensor& out) {
  forward(out, self, {NearestExact, false, {depth, height, width}});
}

void _upsample_nearest_exact3d_backward_grad_input(const Tensor& grad, Sizes /*size*/,
                                                   Sizes /*input_size*/, Factor depth,
                                                   Factor height, Factor width, const Tensor& out) {
  backward(out, grad, {NearestExact, false, {depth, height, width}});
}

void upsample_linear1d_out(const Tensor& self, Sizes /*size*/, bool aligns, Factor width,
                           const Tensor& out) {
  forward(out, self, {Linear, aligns, {width}});
}

void upsample_linear1d_backward_grad_input(const Tensor& grad, Sizes /*size*/, Sizes /*input_size*/,
                                           bool aligns, Factor width, const Tensor& out) {
  backward(out, grad, {Linear, aligns, {width}});
}

void upsample_bilinear2d_out(const Tensor& self, Sizes /*size*/, bool aligns, Factor height,
                             Factor width, const Tensor& out) {
  forward(out, self, {Linear, aligns, {height, width}});
}

void upsample_bilinear2d_backward_grad_input(const Tensor& grad, Sizes /*size*/,
                                             Sizes /*input_size*/, bool aligns, Factor height,
                                             Factor width, const Tensor& out) {
  backward(out, grad, {Linear, aligns, {height, width}});
}

void upsample_trilinear3d_out(const Tensor& self, Sizes /*size*/, bool aligns, Factor depth,
                              Factor height, Factor width, const Tensor& out) {
  forward(out, self, {Linear, aligns, {depth, height, width}});
}

void upsample_trilinear3d_backward_grad_input(const Tensor& grad, Sizes /*size*/,
                                              Sizes /*input_size*/, bool aligns, Factor depth,
                                              Factor height, Factor width, const Tensor& out) {
  backward(out, grad, {Linear, aligns, {depth, height, width}});
}

void upsample_bicubic2d_out(const Tensor& self, Sizes /*size*/, bool aligns, Factor height,
                            Factor width, const Tensor& out) {
  forward(out, self, {Cubic, aligns, {height, width}});
}

void upsample_bicubic2d_backward_grad_input(const Tensor& grad, Sizes /*size*/,
                                            Sizes /*input_size*/, bool aligns, Factor height,
                                            Factor width, const Tensor& out) {
  backward(out, grad, {Cubic, aligns, {height, width}});
}

void _upsample_bilinear2d_aa_out(const Tensor& self, Sizes /*size*/, bool aligns, Factor height,
                                 Factor width, const Tensor& out) {
  forward(out, self, {AntialiasedLinear, aligns, {height, width}});
}

void _upsample_bilinear2d_aa_backward_grad_input(const Tensor& grad, Sizes /*size*/,
                                                 Sizes /*input_size*/, bool aligns, Factor height,
                                                 Factor width, const Tensor& out) {
  backward(out, grad, {AntialiasedLinear, aligns, {height, width}});
}

void _upsample_bicubic2d_aa_out(const Tensor& self, Sizes /*size*/, bool aligns, Factor height,
                                Factor width, const Tensor& out) {
  forward(out, self, {AntialiasedCubic, aligns, {height, width}});
}

void _upsample_bicubic2d_aa_backward_grad_input(const Tensor& grad, Sizes /*size*/,
                                                Sizes /*input_size*/, bool aligns, Factor height,
                                                Factor width, const Tensor& out) {
  backward(out, grad, {AntialiasedCubic, aligns, {height, width}});
}

void _upsample_lanczos2d_aa_out(const Tensor& self, Sizes /*size*/, bool aligns, Factor height,
                                Factor width, const Tensor& out) {
  forward(out, self, {Lanczos, aligns, {height, width}});
}

void _upsample_lanczos2d_aa_backward_grad_input(const Tensor& grad, Sizes /*size*/,
                                                Sizes /*input_size*/, bool aligns, Factor height,
                                                Factor width, const Tensor& out) {
  backward(out, grad, {Lanczos, aligns, {height, width}});
}

void _upsample_inter_area2d_out(const Tensor& self, Sizes /*size*/, Factor height, Factor width,
                                const Tensor& out) {
  const at::ScalarType dtype = self.scalar_type();
  TORCH_CHECK_NOT_IMPLEMENTED(dtype == at::kFloat || dtype == at::kDouble || dtype == at::kByte,
                              "inter-area takes float32, float64 or uint8, but got ", dtype);
  kernels::resample_by_tables(WindowViews(2, out, self), {Area, false, {height, width}});
}

}  // namespace hekla::aten::ops
