// Says for each patch of a mask whether it hides all (0), adds only zeros (1) or is mixed (2), so
// that flash attention can skip it or leave it unread. A workgroup takes a patch of HEIGHT × WIDTH.

#include "kernels/attention/tensors.glsl"

struct Parameters {
  uint64_t summary;  // Dense.
  Tensor mask;
  Divisor patches[3];  // Across, down, and for the heads.
  Index rows;
  Index columns;
};
#include "gpu/compiler/parameters.glsl"

shared uint findings;

void main() {
  Index position = Index(group_index());
  const Index first_column = peel(position, parameters.patches[0]) * WIDTH;
  const Index first_row = peel(position, parameters.patches[1]) * HEIGHT;
  const uint head = uint(peel(position, parameters.patches[2]));
  if (gl_LocalInvocationIndex == 0) findings = 0;
  barrier();
  bool shows = false;
  bool adds = false;
  const int places = int(min(parameters.rows - first_row, HEIGHT)) * WIDTH;
  for (int place = int(gl_LocalInvocationIndex); place < places; place += WORKGROUP_SIZE) {
    const Index column = min(first_column + place % WIDTH, parameters.columns - 1);
    const float value =
        LOAD(MASK, parameters.mask.address,
             offset_of(parameters.mask, uint(position), head, int(first_row) + place / WIDTH) +
                 column * parameters.mask.column_stride);
    shows = shows || floatBitsToUint(value) != floatBitsToUint(-kInfinity);
    adds = adds || is_nonzero(value);
  }
  const uint found = uint(subgroupAny(shows)) | uint(subgroupAny(adds)) << 1;
  if (gl_SubgroupInvocationID == 0) atomicOr(findings, found);
  barrier();
  if (gl_LocalInvocationIndex == 0)
    STORE(u8, parameters.summary, group_index(), int((findings & 1) * (1 + (findings >> 1))));
}
