// Non-maximum suppression (NMS) of boxes.
#pragma once

#include "kernels/core/view.h"

namespace hekla::kernels {

// `boxes` has dense, aligned rows of left, top, right and bottom in Float32 or Float64, from the
// best to the worst. For each box that no better kept box overlaps by more than `threshold`,
// appends its element of `order` to `kept`, and counts it in `kept_count`. Those three are dense
// Int64.
void nms(const View& kept, const View& kept_count, const View& boxes, const View& order,
         double threshold);

}  // namespace hekla::kernels
