// Compares a block of boxes with each other, and with all that earlier blocks kept.
//
// A workgroup holds WORKGROUP_SIZE of the block's boxes, one in each thread, and stages others in
// shared memory: one word's worth of the block itself, or KEPT_PER_GROUP kept ones.

#include "kernels/vision/nms.glsl"
#include "kernels/glsl/maths.glsl"

shared Box others[KEPT_PER_GROUP];

Real area_of(Box box) {
  Real area = (box.z - box.x) * (box.w - box.y);
  return area;
}

// The CPU's arithmetic, step for step, so that a pair at the threshold falls on the same side.
bool overlaps(Box better, Box worse) {
  const Real threshold = FROM_BITS(ELEMENT, parameters.threshold);
  Real width = min(better.z, worse.z) - max(better.x, worse.x);
  Real height = min(better.w, worse.w) - max(better.y, worse.y);
  if (threshold >= 0 && (width <= 0 || height <= 0)) return false;
  Real both = max(width, 0) * max(height, 0);
  Real either = area_of(better) + area_of(worse) - both;
  const Real ratio = precise_divide(both, either);
  return !is_nan(ratio) && ratio > threshold;
}

void main() {
  const int thread = int(gl_LocalInvocationIndex);
  const uint tiles = (parameters.count + WORKGROUP_SIZE - 1) / WORKGROUP_SIZE;
  const int words = (parameters.count + 31) / 32;
  const int own = int(group_index() % tiles) * WORKGROUP_SIZE + thread;
  const int part = int(group_index() / tiles);
  const bool is_within_block = part < words;

  const int64_t start = is_within_block ? part * 32l : int64_t(part - words) * KEPT_PER_GROUP;
  const int64_t end = is_within_block
                          ? min(start + 32, parameters.count)
                          : min(start + KEPT_PER_GROUP, LOAD(i64, parameters.kept_count, 0));
  const int staged = int(max(end - start, 0));
  if (thread < staged) {
    others[thread] = is_within_block ? BOX_AT(parameters.boxes, parameters.first + start + thread)
                                     : BOX_AT(parameters.kept_boxes, start + thread);
  }
  barrier();
  if (own >= parameters.count) return;

  const Box box = BOX_AT(parameters.boxes, parameters.first + own);
  const int better = is_within_block ? min(staged, own - int(start)) : staged;
  uint bits = 0;
  for (int other = 0; other < better; ++other) {
    if (overlaps(others[other], box)) bits |= 1u << (other & 31);
  }
  if (is_within_block) {
    STORE(i32, parameters.rivals, part * BLOCK + own, int(bits));
  } else if (bits != 0) {
    STORE(i32, parameters.is_beaten, parameters.first + own, 1);
  }
}
