#include "kernels/attention/chunked.h"

#include <algorithm>

#include "gpu/launch.h"
#include "kernels/attention/dropout.h"
#include "kernels/elementwise/copy.h"
#include "kernels/gemm/gemm.h"

namespace hekla::kernels {
namespace {

// More scores at once keep the device fuller; fewer take less memory.
constexpr int64_t kScoresPerCore = int64_t{1} << 17;
constexpr int64_t kMemoryPerScore = 512;
// A longer row is shared by a whole workgroup.
constexpr int64_t kMostKeysPerSubgroup = 1024;

// Views here are (batch, key head, query head of that key head, position, feature).
constexpr int kPositionDim = 3;
constexpr int kFeatureDim = 4;

struct Span {
  int64_t first;
  int64_t count;
};

struct Chunk {
  Span batch;
  Span key_heads;
  Span queries;
  int64_t keys;
  int64_t all_key_heads;

  [[nodiscard]] View heads_of(const View& view) const {
    View split = view.unsqueeze(1);
    split.sizes[1] = all_key_heads;
    split.sizes[2] /= all_key_heads;
    split.strides[1] = split.sizes[2] * split.strides[2];
    return split.narrow(0, batch.first, batch.count).narrow(1, key_heads.first, key_heads.count);
  }
  [[nodiscard]] View queries_of(const View& view) const {
    return heads_of(view).narrow(kPositionDim, queries.first, queries.count);
  }
  [[nodiscard]] View keys_of(const View& view) const {
    return heads_of(view).narrow(kPositionDim, 0, keys);
  }
};

Matrices matrices_of(const View& view) {
  const auto pair = [&](int dim) {
    return Axis(view.sizes[dim], view.strides[dim])
        .add({view.sizes[dim + 1], view.strides[dim + 1]});
  };
  return {view, pair(0), pair(2), {view.sizes[kFeatureDim], view.strides[kFeatureDim]}};
}

// A chunk's scores or weights, with rows that begin on whole vectors.
class Scores {
 public:
  Scores(const Attention& attention, const Chunk& chunk, DType dtype)
      : storage_(
            attention.query.device(), dtype,
            {chunk.batch.count, chunk.key_heads.count, attention.heads() / attention.key_heads(),
             chunk.queries.count, round_up(chunk.keys, kHalfVectorWidth)}),
        view_(storage_.view().narrow(kFeatureDim, 0, chunk.keys)) {}

  [[nodiscard]] const View& view() const { return view_; }
  [[nodiscard]] Matrices matrices() const { return matrices_of(view_); }

 private:
  Temporary storage_;
  View view_;
};

template <class Visit>
void for_each_chunk(const Attention& attention, Visit visit) {
  const gpu::Capabilities& device = attention.query.device().capabilities();
  int64_t room = std::min(device.core_count * kScoresPerCore,
                          static_cast<int64_t>(device.total_memory) / kMemoryPerScore) /
                 (attention.keys() * attention.heads() / attention.key_heads());
  const auto even_step = [&](int64_t count) {
    const int64_t step = divide_up(count, divide_up(count, std::max<int64_t>(room, 1)));
    room /= count;
    return step;
  };
  const int64_t query_step = even_step(attention.queries());
  const int64_t head_step = even_step(attention.key_heads());
  const int64_t batch_step = even_step(attention.batch());
  const auto span = [](int64_t first, int64_t step, int64_t end) {
    return Span{first, std::min(step, end - first)};
  };
  for (int64_t batch = 0; batch < attention.batch(); batch += batch_step) {
    for (int64_t head = 0; head < attention.key_heads(); head += head_step) {
      for (int64_t query = 0; query < attention.queries(); query += query_step) {
        const bool skips_keys = attention.is_causal && query_step < attention.queries();
        visit(Chunk{span(batch, batch_step, attention.batch()),
                    span(head, head_step, attention.key_heads()),
                    span(query, query_step, attention.queries()),
                    skips_keys ? std::min(attention.keys(), query + query_step) : attention.keys(),
                    attention.key_heads()});
      }
    }
  }
}

void score(const Attention& attention, const Chunk& chunk, const Scores& scores) {
  Gemm problem{scores.matrices(), matrices_of(chunk.queries_of(attention.query)),
               matrices_of(chunk.keys_of(attention.key)).transposed()};
  problem.alpha = attention.scale;
  if (attention.mask) {
    problem.addend =
        matrices_of(chunk.queries_of(*attention.mask).narrow(kFeatureDim, 0, chunk.keys));
  }
  gemm(attention.query.device(), problem);
}

// Completes a launch of weights.glsl, which has been given its own addresses.
void dispatch_rows(gpu::Launch& launch, const Attention& attention, const Chunk& chunk) {
  const int64_t head_rows = attention.queries() * attention.heads() / attention.key_heads();
  const int64_t rows = chunk.batch.count * chunk.key_heads.count * head_rows / attention.queries() *
                       chunk.queries.count;
  const int team = chunk.keys > kMostKeysPerSubgroup ? gpu::kDefaultWorkgroupSize
                                                     : launch.device().capabilities().subgroup_size;
  // A chunk takes whole heads unless it has only one, and whole items of the batch likewise.
  const int64_t first_row =
      (chunk.batch.first * attention.key_heads() + chunk.key_heads.first) * head_rows +
      chunk.queries.first;
  launch.define("WEIGHT", glsl_name(attention.query.dtype))
      .define("SCORE", glsl_name(attention.log_sums.dtype))
      .define("TEAM", team)
      .define("CAUSAL", attention.is_causal)
      .define("HAS_MASK", attention.mask.has_value())
      .push(Scalar(kept_scale(attention)).bits(attention.log_sums.dtype))
      .push(first_row)
      .push(chunk.queries.first)
      .push(attention.queries())
      .push(chunk.keys)
      .push(round_up(chunk.keys, kHalfVectorWidth))
      .push(static_cast<uint32_t>(chunk.queries.count))
      .push(static_cast<uint32_t>(rows));
  describe_dropout(launch, attention);
  constexpr double kOperationsPerScore = 60;  // Three readings and two exponentials.
  launch.computes(rows * chunk.keys, kOperationsPerScore)
      .dispatch(divide_up(rows * team, gpu::kDefaultWorkgroupSize));
}

// The gradient of a key or value, which is summed over the chunks of its queries.
class KeyGradient {
 public:
  explicit KeyGradient(const View& result) : result_(result) {}

  void add(const Attention& attention, const Chunk& chunk, const Scores& scores,
           const View& by_query, double scale) {
    const View target = chunk.heads_of(result_);
    Gemm problem{matrices_of(target), scores.matrices().transposed(),
                 matrices_of(chunk.queries_of(by_query))};
    problem.alpha = scale;
    if (chunk.queries.count < attention.queries()) {
      if (chunk.queries.first == 0) {
        sums_.emplace(target.device(), value_type(target.dtype), target.sizes);
        fill(sums_->view(), 0);
      }
      problem.result = matrices_of(sums_->view().narrow(kPositionDim, 0, chunk.keys));
      problem.addend = problem.result;
    }
    gemm(target.device(), problem);
    if (sums_ && chunk.queries.first + chunk.queries.count == attention.queries()) {
      copy(target, sums_->view());
    }
  }

 private:
  const View& result_;
  std::optional<Temporary> sums_;
};

}  // namespace

void attend_in_chunks(const Attention& attention) {
  gpu::Device& device = attention.query.device();
  for_each_chunk(attention, [&](const Chunk& chunk) {
    const Scores scores(attention, chunk, attention.log_sums.dtype);
    const Scores weights(attention, chunk, attention.query.dtype);
    score(attention, chunk, scores);
    gpu::Launch launch(device, "kernels/attention/weights.glsl");
    launch.define("BACKWARD", 0)
        .reads(scores.view())
        .writes(weights.view())
        .writes(attention.log_sums);
    dispatch_rows(launch, attention, chunk);
    gemm(device, {matrices_of(chunk.queries_of(attention.output)), weights.matrices(),
                  matrices_of(chunk.keys_of(attention.value))});
  });
}

void attend_backward_in_chunks(const Attention& attention, const AttentionGradients& gradients,
                               const View& means) {
  gpu::Device& device = attention.query.device();
  KeyGradient key_gradient(gradients.key);
  KeyGradient value_gradient(gradients.value);
  for_each_chunk(attention, [&](const Chunk& chunk) {
    const Scores scores(attention, chunk, means.dtype);
    const Scores weight_gradients(attention, chunk, means.dtype);
    const Scores weights(attention, chunk, attention.query.dtype);
    const Scores score_gradients(attention, chunk, attention.query.dtype);
    score(attention, chunk, scores);
    gemm(device, {weight_gradients.matrices(), matrices_of(chunk.queries_of(gradients.output)),
                  matrices_of(chunk.keys_of(attention.value)).transposed()});
    gpu::Launch launch(device, "kernels/attention/weights.glsl");
    launch.define("BACKWARD", 1)
        .reads(scores.view())
        .writes(weights.view())
        .reads(attention.log_sums)
        .reads(weight_gradients.view())
        .writes(score_gradients.view())
        .reads(means);
    dispatch_rows(launch, attention, chunk);

    Gemm for_queries{matrices_of(chunk.queries_of(gradients.query)), score_gradients.matrices(),
                     matrices_of(chunk.keys_of(attention.key))};
    for_queries.alpha = attention.scale;
    gemm(device, for_queries);
    key_gradient.add(attention, chunk, score_gradients, attention.query, attention.scale);
    value_gradient.add(attention, chunk, weights, gradients.output, 1);
  });
}

}  // namespace hekla::kernels
