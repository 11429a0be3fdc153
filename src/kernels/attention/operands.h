// The operands of the flash attention kernels. The host half of tensors.glsl.
#pragma once

#include <optional>
#include <span>

#include "gpu/launch.h"
#include "kernels/attention/problem.h"
#include "kernels/core/indexing.h"
#include "kernels/fusion/trace.h"

namespace hekla::kernels {

// An operand whose features are whole, aligned vectors: itself, or a copy with zeros added.
class InVectors {
 public:
  enum class Use : uint8_t { Read, Written };

  explicit InVectors(const View& view, Use use = Use::Read);

  [[nodiscard]] const View& view() const { return storage_ ? storage_->view() : original_; }
  // Copies what has been written back to the original.
  void write_back() const;

 private:
  const View& original_;
  std::optional<Temporary> storage_;
};

// Appends the struct Tensor.
void push_tensor(gpu::Launch& launch, IndexWidth width, const View& view, bool is_written = false);

// Where a forward pass puts its results: in their place or, if it splits the keys, in the partial
// results of merge.glsl. Each span then counts as a further batch.
class ForwardResults {
 public:
  ForwardResults(const Attention& attention, int64_t spans);

  [[nodiscard]] const View& output() const { return spans_ > 1 ? sums_.view() : attention_.output; }
  [[nodiscard]] const View& log_sums() const {
    return spans_ > 1 ? statistics_.view() : attention_.log_sums;
  }
  // Dispatches the pass, and merges its spans.
  void run(gpu::Launch& pass, int64_t groups,
           std::span<const fusion::Streamed> streamed = {}) const;

 private:
  void finish(gpu::Launch& launch, int64_t groups,
              std::span<const fusion::Streamed> streamed) const;

  const Attention& attention_;
  int64_t spans_;
  Temporary sums_;
  Temporary statistics_;
};

}  // namespace hekla::kernels
