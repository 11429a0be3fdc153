// Each thread takes one sample of the negative log-likelihood loss. It gives the sample's loss and
// weight or, with IS_BACKWARD, the one element of its input gradient that is not zero.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/maths.glsl"

DECLARE_INDEXER(Indexer, RANK, 3)

struct Parameters {
  uint64_t classes;
  uint64_t class_weights;  // May be null.
  uint64_t scores;
  uint64_t losses;
  uint64_t weights;  // Laid out like the losses, or null. Going backward, their total.
  int64_t ignored_class;
  Index samples;
  Index class_count;
  Index class_stride;
  Index class_weight_stride;
  Indexer indexer;
  int is_mean;
};
#include "gpu/compiler/parameters.glsl"

#define Value VALUE_TYPE(TYPE)

void main() {
  const Index position = Index(group_index()) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  if (position >= parameters.samples) return;
  Index offsets[3];
  locate(parameters.indexer, position, offsets);

  const int64_t target = LOAD(CLASS_TYPE, parameters.classes, offsets[0]);
  bool counts = target != parameters.ignored_class;
  if (counts && (target < 0 || target >= parameters.class_count)) {
    report_fault(FAULT_CLASS, target, parameters.class_count);
    counts = false;
  }
  Value weight = Value(counts);
  if (counts && parameters.class_weights != 0) {
    weight = LOAD(TYPE, parameters.class_weights, Index(target) * parameters.class_weight_stride);
  }
  const Index score = offsets[1] + Index(target) * parameters.class_stride;

#if IS_BACKWARD
  if (!counts) return;
  Value gradient = LOAD(LOSS_TYPE, parameters.losses, offsets[2]);
  const Value total_weight = LOAD(TYPE, parameters.weights, 0);
  if (parameters.is_mean != 0) gradient = precise_divide(gradient, total_weight);
  STORE(TYPE, parameters.scores, score, -gradient * weight);
#else
  Value loss = Value(0);
  if (counts) loss = -LOAD(TYPE, parameters.scores, score) * weight;
  STORE(LOSS_TYPE, parameters.losses, offsets[2], loss);
  if (parameters.weights != 0) STORE(LOSS_TYPE, parameters.weights, offsets[2], weight);
#endif
}
