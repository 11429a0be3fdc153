// Each thread searches a sorted row for one value of the dtype TYPE. NaN goes at the end.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

DECLARE_INDEXER(Indexer, RANK, 4)

struct Parameters {
  uint64_t places;
  uint64_t values;
  uint64_t sorted;
  uint64_t sorter;  // May be null.
  Index count;
  Index row_length;
  Index sorted_step;
  Index sorter_step;
  Indexer indexer;
  int passes_equals;
};
#include "gpu/compiler/parameters.glsl"

void main() {
  const Index position = Index(group_index()) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  if (position >= parameters.count) return;
  Index offsets[4];
  locate(parameters.indexer, position, offsets);
  const VALUE_TYPE(TYPE) value = LOAD(TYPE, parameters.values, offsets[1]);

  Index low = 0;
  Index high = parameters.row_length;
  while (low < high) {
    const Index middle = low + (high - low >> 1);
    Index index = middle;
    if (parameters.sorter != 0) {
      const int64_t given =
          LOAD(i64, parameters.sorter, offsets[3] + middle * parameters.sorter_step);
      if (given < 0 || given >= parameters.row_length) {
        report_fault(FAULT_INDEX, given, parameters.row_length);
        break;
      }
      index = Index(given);
    }
    const VALUE_TYPE(TYPE) probe =
        LOAD(TYPE, parameters.sorted, offsets[2] + index * parameters.sorted_step);
    if (probe > value || (probe == value && parameters.passes_equals == 0)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  STORE(OUTPUT, parameters.places, offsets[0], low);
}
