// The frame of a fused kernel without a reduction, or of a fused epilogue.

#include "kernels/codegen/pointwise.glsl"
#include "kernels/fusion/elements.glsl"

void fetch_late(const int slot, Index x, Index r);
void store_elements(const int slot, Index x, Index r);

void compute() {
  FOR_EACH_SLOT fetch_late(slot, SLOT_POSITION, 0);
  FOR_EACH_SLOT if (IS_SLOT_FILLED) store_elements(slot, SLOT_POSITION, 0);
}
