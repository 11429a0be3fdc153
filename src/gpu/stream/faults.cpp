#include "gpu/stream/faults.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "gpu/stream/assertions.h"

namespace hekla::gpu {
namespace {

// The FaultRecords of gpu/compiler/parameters.glsl.
struct Records {
  uint64_t has_any;
  uint64_t unused;
  struct {
    int64_t value;
    uint64_t limit_and_kind;
  } by_label[History::kLabels];  // NOLINT(modernize-avoid-c-arrays): std::array is never volatile.
};

// The kinds are those of gpu/compiler/parameters.glsl.
std::string describe(uint64_t kind, int64_t value, uint64_t limit) {
  switch (kind) {
    case 1:
      return join("index ", value, " is out of bounds (out of range) for a ",
                  "dimension with size ", limit, ".");
    case 2:
      return join("Target ", value, " is out of bounds: there are ", limit, " classes.");
    case 3:
      return "ZeroDivisionError: an integer was divided by zero.";
    case 4:
      return join("a count can not be negative, but one is ", value, ".");
    case 5:
      return join("the data gives a size of ", value, ", but there is room for ", limit, ".");
    case 6:
      return "a probability or weight is negative, too large or NaN.";
    case 7:
      return assertion_message(value);
    case 8:
      return join("offsets must start at 0 and rise to ", limit, ", but the range that starts at ",
                  value, " does not fit in that order.");
    case 10:
      return join("the sequence from ", value, " to ", limit,
                  " is reversed, lies outside its tensor, or is longer than the greatest length "
                  "that was given.");
    default:
      return "this old lavapipe ended a loop after 65,535 iterations, so the result is wrong. "
             "Install Mesa 26 or later, or use a GPU.";
  }
}

}  // namespace

Faults::Faults(const Context& context)
    : history_(context.history),
      records_(context.create_buffer(sizeof(Records), MemoryKind::Host)) {
  std::memset(records_->mapped, 0, records_->bytes);
}

void Faults::collect(const Batches& batches) {
  auto* records = reinterpret_cast<volatile Records*>(records_->mapped);
  if (records->has_any != 0) {
    records->has_any = 0;
    last_suspect_ = batches.submitted();
  }
  if (!last_suspect_) return;
  if (*last_suspect_ <= batches.done()) last_suspect_.reset();
  // Oldest first, so that a fault comes before those that it has led to.
  for (int step = 1; step <= History::kLabels; ++step) {
    const int label = (history_.newest_label() + step) % History::kLabels;
    volatile auto& record = records->by_label[label];
    const uint64_t rest = record.limit_and_kind;
    if (rest == 0) continue;
    record.limit_and_kind = 0;
    const Caller caller = history_.caller_of(label);
    const auto earlier = std::ranges::find(pending_, caller, &Fault::caller);
    if (earlier != pending_.end()) {
      if (earlier->listeners.empty()) continue;
      // Its caller only hands results on, and those who take them have heard of the last.
      pending_.erase(earlier);
    }
    pending_.push_back({caller, join(history_.operator_of(label), ": ",
                                     describe(rest & 0xff, record.value, rest >> 8),
                                     " Kernels run after their call returns; with HEKLA_SYNC=1 "
                                     "this is raised at the call.")});
  }
}

bool Faults::Fault::is_ours() const {
  return caller == current_caller() || (listeners.empty() && has_ended(caller));
}

bool Faults::Fault::concerns_us() const {
  return is_ours() || (suppliers().has(caller) && !listeners.has(current_caller()));
}

bool Faults::is_pending() const { return std::ranges::any_of(pending_, &Fault::concerns_us); }

std::optional<std::string> Faults::take() {
  const auto found = std::ranges::find_if(pending_, &Fault::concerns_us);
  if (found == pending_.end()) return std::nullopt;
  std::string message = found->message;
  if (found->is_ours() || has_ended(found->caller)) {
    pending_.erase(found);
  } else {
    found->listeners.add(current_caller());
  }
  return message;
}

std::vector<std::string> Faults::take_unheard() {
  std::vector<std::string> messages;
  for (const Fault& fault : std::exchange(pending_, {})) {
    if (fault.listeners.empty()) messages.push_back(fault.message);
  }
  return messages;
}

}  // namespace hekla::gpu
