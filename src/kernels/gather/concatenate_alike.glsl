// Joins up to PIECES tensors that have the same sizes and strides, an element for each thread.
//
// The indexer gives the offset from a piece's start in the output, the offset in the piece, and the
// piece's number.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

DECLARE_INDEXER(Indexer, RANK, 3)

struct Parameters {
  uint64_t address;
  uint64_t pieces[PIECES];
  Index starts[PIECES];  // In the output.
  Index count;
  Indexer indexer;
};
#include "gpu/compiler/parameters.glsl"

void main() {
  const Index position = Index(group_index()) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  if (position >= parameters.count) return;
  Index offsets[3];
  locate(parameters.indexer, position, offsets);
  STORE_VECTOR(ELEMENT, 1, parameters.address, offsets[0] + parameters.starts[int(offsets[2])],
               LOAD_VECTOR(ELEMENT, 1, parameters.pieces[int(offsets[2])], offsets[1]));
}
