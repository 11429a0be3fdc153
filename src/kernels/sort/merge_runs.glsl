// Merges the sorted runs of RUN entries in each row, and keeps the first `kept`.
//
// A thread takes one entry, and searches each other run for the number of entries that precede it.
// Ties go to the earlier run. A row has a workgroup for each of its `parts`.

#include "kernels/sort/entries.glsl"

struct Parameters {
  ENTRY_PARAMETERS
  int kept;
};
#include "gpu/compiler/parameters.glsl"

void main() {
  Index row = Index(group_index());
  const Index index = peel(row, parameters.parts) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  if (index >= parameters.rows.size) return;
  Index offsets[4];
  locate(parameters.rows.batch, row, offsets);
  const Key bits = LOAD_VALUE(offsets, index);
  const Key key = KEY_OF(bits);

  Index place = index % RUN;
  for (Index start = 0; start < parameters.rows.size; start += RUN) {
    if (start == index - index % RUN) continue;
    Index low = start;
    Index high = min(start + RUN, parameters.rows.size);
    while (low < high) {
      const Index middle = low + high >> 1;
      const Key probe = KEY_OF(LOAD_VALUE(offsets, middle));
      const bool precedes = probe < key || (probe == key && middle < index);
      low = precedes ? middle + 1 : low;
      high = precedes ? high : middle;
    }
    place += low - start;
  }
  if (place >= parameters.kept) return;
  STORE_VALUE(offsets, place, bits);
  STORE_POSITION(offsets, place, LOAD_POSITION(offsets, index));
}
