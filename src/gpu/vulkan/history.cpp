#include "gpu/vulkan/history.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

namespace hekla::gpu {

void History::note_batch(uint64_t ticket) {
  if (label_ == noted_label_) return;
  const std::scoped_lock lock(mutex_);
  spans_[span_count_++ % spans_.size()] = {ticket, std::exchange(noted_label_, label_), label_};
}

std::string History::unfinished() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string_view> names;
  for (uint64_t index = span_count_ - std::min<uint64_t>(span_count_, spans_.size());
       index < span_count_; ++index) {
    const Span& span = spans_[index % spans_.size()];
    if (span.ticket <= done_.load(std::memory_order_relaxed) && index + 1 < span_count_) continue;
    for (uint16_t label = span.before; label != span.last;) {
      if (++label < kGraphLabels) continue;
      const std::string_view name = operators_[label];
      if (std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
  }
  // The device stopped among the oldest.
  constexpr size_t kMostNames = 16;
  std::string text;
  for (size_t index = 0; index < std::min(names.size(), kMostNames); ++index) {
    text += join(index == 0 ? "" : ", ", names[index]);
  }
  return names.size() > kMostNames ? join(text, " and ", names.size() - kMostNames, " more") : text;
}

}  // namespace hekla::gpu
