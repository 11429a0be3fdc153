// torchvision's operators on boxes. PyTorch accepts a kernel before its operator is defined, so the
// two packages may be imported in either order.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/vision/nms.h"

namespace hekla::aten::ops {
namespace {

at::Tensor nms(const at::Tensor& boxes, const at::Tensor& scores, double threshold) {
  const gpu::OperatorScope scope("torchvision::nms");
  check_same_device(boxes, scores);
  TORCH_CHECK(boxes.dim() == 2, "boxes should be a 2d tensor, got ", boxes.dim(), "D");
  TORCH_CHECK(boxes.size(1) == 4, "boxes should have 4 elements in dimension 1, got ",
              boxes.size(1));
  TORCH_CHECK(scores.dim() == 1, "scores should be a 1d tensor, got ", scores.dim(), "D");
  TORCH_CHECK(boxes.size(0) == scores.size(0),
              "boxes and scores should have same number of elements in dimension 0, got ",
              boxes.size(0), " and ", scores.size(0));
  check_floating(boxes);
  at::Tensor kept = scores.new_empty(scores.sizes(), at::kLong);
  if (kept.numel() == 0) return kept;

  const at::Tensor order = std::get<1>(scores.sort(/*stable=*/true, 0, /*descending=*/true));
  const at::Tensor ranked =
      boxes.index_select(0, order).to(c10::promoteTypes(boxes.scalar_type(), at::kFloat));
  const at::Tensor count = kept.new_empty({});
  kernels::nms(view_of(kept), view_of(count), view_of(ranked), view_of(order.contiguous()),
               threshold);
  return kept.resize_({count.item<int64_t>()});
}

at::Tensor box_iou_rotated(const at::Tensor& first, const at::Tensor& second) {
  constexpr int64_t kNumbers = 5;
  const gpu::OperatorScope scope("torchvision::box_iou_rotated");
  check_same_device(first, second);
  for (const at::Tensor* boxes : {&first, &second}) {
    check_floating(*boxes);
    TORCH_CHECK(boxes->dim() == 2 && boxes->size(1) == kNumbers,
                "boxes should have shape (N, 5), got ", boxes->sizes());
  }
  at::Tensor overlaps = first.new_empty({first.size(0), second.size(0)}, at::kFloat);
  if (overlaps.numel() == 0) return overlaps;
  kernels::Map map({"kernels/vision/rotated_iou.glsl", "rotated_overlap"},
                   dtype_of(c10::promoteTypes(first.scalar_type(), at::kFloat)), view_of(overlaps));
  for (const at::Tensor& boxes : {first.unsqueeze(1), second.unsqueeze(0)}) {
    for (int number = 0; number < kNumbers; ++number) map.input(view_of(boxes).select(2, number));
  }
  map.run();
  return overlaps;
}

TORCH_LIBRARY_IMPL(torchvision, PrivateUse1, library) {
  library.impl("nms", &nms);
  library.impl("box_iou_rotated", &box_iou_rotated);
}

}  // namespace
}  // namespace hekla::aten::ops
