#include "kernels/attention/operands.h"

#include <algorithm>

#include "kernels/elementwise/copy.h"
#include "kernels/fusion/defer.h"

namespace hekla::kernels {

InVectors::InVectors(const View& view, Use use) : original_(view) {
  const int64_t features = view.sizes[3];
  const int width = widest_vector(view.dtype);
  int64_t bits = features;
  for (int dim = 0; dim < 3; ++dim) bits |= view.sizes[dim] > 1 ? view.strides[dim] : 0;
  if (view.strides[3] == 1 && bits % width == 0 && view.is_aligned(kVectorBytes)) return;
  Dims sizes = view.sizes;
  sizes[3] = round_up(features, width);
  const View& padded = storage_.emplace(view.device(), view.dtype, sizes).view();
  if (use == Use::Written) return;
  fill(padded.narrow(3, features, sizes[3] - features), 0);
  copy(padded.narrow(3, 0, features), view);
}

void InVectors::write_back() const {
  if (storage_) copy(original_, storage_->view().narrow(3, 0, original_.sizes[3]));
}

void push_tensor(gpu::Launch& launch, IndexWidth width, const View& view, bool is_written) {
  is_written ? launch.writes(view) : launch.reads(view);
  for (const int64_t stride : view.strides) width.push(launch, stride);
}

ForwardResults::ForwardResults(const Attention& attention, int64_t spans)
    : attention_(attention),
      spans_(spans),
      sums_(attention.query.device(), DType::Float32,
            {spans > 1 ? spans * attention.batch() : 0, attention.heads(), attention.queries(),
             attention.output.sizes[3]}),
      statistics_(attention.query.device(), DType::Float32,
                  {spans > 1 ? spans : 0, attention.log_sums.numel(), 2}) {}

// For the launch that stores the output.
void ForwardResults::finish(gpu::Launch& launch, int64_t groups,
                            std::span<const fusion::Streamed> streamed) const {
  const View& result = attention_.output;
  if (attention_.sequences != nullptr) {
    launch.dispatch(groups);
    return;
  }
  fusion::dispatch_producer(launch, groups, result, result.dtype, result.numel(), 4, false,
                            streamed);
}

void ForwardResults::run(gpu::Launch& pass, int64_t groups,
                         std::span<const fusion::Streamed> streamed) const {
  if (spans_ == 1) {
    finish(pass, groups, streamed);
    return;
  }
  fusion::dispatch_consumer(pass, groups, streamed);
  const View& result = attention_.output;
  const int64_t features = result.sizes[3];
  const int64_t queries = attention_.log_sums.numel();
  const auto quads = static_cast<int>(power_above(features / 4));
  const IndexWidth width = IndexWidth::covering({&result, &sums_.view()});
  // More threads for each feature shorten its loop over the spans, and lengthen the one that
  // follows.
  constexpr int kParts = 8;
  gpu::Launch launch(result.device(), "kernels/attention/merge.glsl",
                     std::clamp(quads * kParts, result.device().capabilities().subgroup_size,
                                gpu::kDefaultWorkgroupSize));
  width.define(launch);
  launch.define("RESULT", glsl_name(result.dtype)).define("QUADS", quads);
  if (attention_.modifiers != nullptr) launch.define("IS_FLEX", 1);
  push_tensor(launch, width, result, true);
  launch.writes(attention_.log_sums).reads(sums_.view()).reads(statistics_.view());
  width.push_divisor(launch, attention_.queries());
  width.push_divisor(launch, attention_.heads());
  width.push(launch, queries);
  launch.push(static_cast<int32_t>(spans_)).push(static_cast<int32_t>(features));
  launch.computes(sums_.view().numel(), gpu::kOperationsPerAccess);
  finish(launch, queries, {});
}

}  // namespace hekla::kernels
