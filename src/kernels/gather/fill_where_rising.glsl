// Gives each position at which the running total rises the next element of the source.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

DECLARE_INDEXER(Indexer, RANK, 1)

struct Parameters {
  uint64_t target;
  uint64_t totals;
  uint64_t source;
  Index count;
  Index source_length;
  Index source_stride;
  Indexer indexer;
};
#include "gpu/compiler/parameters.glsl"

void main() {
  const Index position = Index(group_index()) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  if (position >= parameters.count) return;
  const int64_t taken = position > 0 ? LOAD(i64, parameters.totals, position - 1) : 0l;
  if (LOAD(i64, parameters.totals, position) == taken) return;
  if (taken >= parameters.source_length) {
    report_fault(FAULT_SIZE_MISMATCH, LOAD(i64, parameters.totals, parameters.count - 1),
                 parameters.source_length);
    return;
  }
  Index offset[1];
  locate(parameters.indexer, position, offset);
  STORE(ELEMENT, parameters.target, offset[0],
        LOAD(ELEMENT, parameters.source, taken * parameters.source_stride));
}
