// torchvision's pooling of regions. Its autocast knows nothing of this device, so the regions may
// have another dtype than the picture.
#include "kernels/vision/roi.h"

#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include "aten/core/checks.h"
#include "aten/core/operands.h"

namespace hekla::aten::ops {
namespace {

using at::IntArrayRef;
using at::Tensor;
using kernels::RegionPooling;
using enum kernels::RegionMethod;
using Pooled = std::tuple<Tensor, Tensor>;

Tensor checked_regions(const Tensor& regions, const Tensor& picture) {
  check_same_device(picture, regions);
  check_floating(picture);
  TORCH_CHECK(picture.dim() == 4 && regions.dim() == 2 && regions.size(1) == 5,
              gpu::current_operator(),
              ": expected a 4D input, and rois of shape Tensor[K, 5], but "
              "got ",
              picture.sizes(), " and ", regions.sizes());
  return regions.to(c10::promoteTypes(picture.scalar_type(), at::kFloat)).contiguous();
}

Pooled pool(const char* name, const RegionPooling& pooling, const Tensor& input, const Tensor& rois,
            int64_t rows, int64_t columns) {
  const gpu::OperatorScope scope(name);
  const Tensor regions = checked_regions(rois, input);
  const int64_t bins = pooling.by_position ? std::max<int64_t>(rows * columns, 1) : 1;
  TORCH_CHECK(input.size(1) % bins == 0,
              "input channels must be a multiple of pooling height * pooling width");
  const Tensor pooled = input.new_empty({regions.size(0), input.size(1) / bins, rows, columns});
  const Tensor choices = pooling.method == Maximum || pooling.by_position
                             ? pooled.new_empty(pooled.sizes(), at::kInt)
                             : Tensor();
  kernels::pool_regions(
      pooling, {view_of(input), view_of(pooled), view_of(regions), optional_view_of(choices)});
  return {pooled, choices};
}

Tensor spread(const char* name, const RegionPooling& pooling, const Tensor& grad,
              const Tensor& rois, IntArrayRef input_sizes, const Tensor& maxima = {}) {
  const gpu::OperatorScope scope(name);
  const Tensor regions = checked_regions(rois, grad);
  Tensor grad_input = grad.new_empty(input_sizes);
  if (grad.numel() == 0) return grad_input.zero_();
  const int64_t bins = pooling.by_position ? grad.size(2) * grad.size(3) : 1;
  TORCH_CHECK(grad.size(0) == regions.size(0) && grad.size(1) * bins == input_sizes[1], name,
              ": the gradient ", grad.sizes(), " does not fit the input ", input_sizes, " and ",
              regions.size(0), " regions");
  if (maxima.defined()) check_sizes("argmax", maxima, grad.sizes());
  const Tensor choices = maxima.defined() ? maxima.to(at::kInt).contiguous() : maxima;
  kernels::spread_regions(
      pooling, {view_of(grad_input), view_of(grad), view_of(regions), optional_view_of(choices)});
  return grad_input;
}

Tensor roi_align(const Tensor& input, const Tensor& rois, double scale, int64_t rows,
                 int64_t columns, int64_t samples, bool aligned) {
  return std::get<0>(pool("torchvision::roi_align", {Align, false, scale, samples, aligned}, input,
                          rois, rows, columns));
}

Tensor roi_align_backward(const Tensor& grad, const Tensor& rois, double scale, int64_t /*rows*/,
                          int64_t /*columns*/, int64_t batch, int64_t channels, int64_t height,
                          int64_t width, int64_t samples, bool aligned) {
  return spread("torchvision::_roi_align_backward", {Align, false, scale, samples, aligned}, grad,
                rois, {batch, channels, height, width});
}

Pooled roi_pool(const Tensor& input, const Tensor& rois, double scale, int64_t rows,
                int64_t columns) {
  return pool("torchvision::roi_pool", {Maximum, false, scale}, input, rois, rows, columns);
}

Tensor roi_pool_backward(const Tensor& grad, const Tensor& rois, const Tensor& maxima, double scale,
                         int64_t /*rows*/, int64_t /*columns*/, int64_t batch, int64_t channels,
                         int64_t height, int64_t width) {
  return spread("torchvision::_roi_pool_backward", {Maximum, false, scale}, grad, rois,
                {batch, channels, height, width}, maxima);
}

Pooled ps_roi_align(const Tensor& input, const Tensor& rois, double scale, int64_t rows,
                    int64_t columns, int64_t samples) {
  return pool("torchvision::ps_roi_align", {Align, true, scale, samples, true}, input, rois, rows,
              columns);
}

Tensor ps_roi_align_backward(const Tensor& grad, const Tensor& rois, const Tensor& /*mapping*/,
                             double scale, int64_t /*rows*/, int64_t /*columns*/, int64_t samples,
                             int64_t batch, int64_t channels, int64_t height, int64_t width) {
  return spread("torchvision::_ps_roi_align_backward", {Align, true, scale, samples, true}, grad,
                rois, {batch, channels, height, width});
}

Pooled ps_roi_pool(const Tensor& input, const Tensor& rois, double scale, int64_t rows,
                   int64_t columns) {
  return pool("torchvision::ps_roi_pool", {Average, true, scale}, input, rois, rows, columns);
}

Tensor ps_roi_pool_backward(const Tensor& grad, const Tensor& rois, const Tensor& /*mapping*/,
                            double scale, int64_t /*rows*/, int64_t /*columns*/, int64_t batch,
                            int64_t channels, int64_t height, int64_t width) {
  return spread("torchvision::_ps_roi_pool_backward", {Average, true, scale}, grad, rois,
                {batch, channels, height, width});
}

TORCH_LIBRARY_IMPL(torchvision, PrivateUse1, library) {
  library.impl("roi_align", &roi_align);
  library.impl("_roi_align_backward", &roi_align_backward);
  library.impl("roi_pool", &roi_pool);
  library.impl("_roi_pool_backward", &roi_pool_backward);
  library.impl("ps_roi_align", &ps_roi_align);
  library.impl("_ps_roi_align_backward", &ps_roi_align_backward);
  library.impl("ps_roi_pool", &ps_roi_pool);
  library.impl("_ps_roi_pool_backward", &ps_roi_pool_backward);
}

}  // namespace
}  // namespace hekla::aten::ops
