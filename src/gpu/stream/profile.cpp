#include "gpu/stream/profile.h"

#include <algorithm>

namespace hekla::gpu {

void Profile::remove_listener() {
  if (--listeners_ > 0) return;
  for (const Entry& entry : entries_) {
    timestamps_.release(entry.start);
    timestamps_.release(entry.end);
  }
  entries_.clear();
}

std::vector<KernelTime> Profile::between(const ProfileMark& first, const ProfileMark& last) const {
  // The host reads its clock some time after the device, so the mark that it saw sooner is the
  // better one. A command then never seems to end after the last mark.
  constexpr double kNanoseconds = 1e6;
  const auto since_first = [&](uint32_t slot) {
    return static_cast<int64_t>(timestamps_.milliseconds_between(first.slot, slot) * kNanoseconds);
  };
  const int64_t origin =
      std::min(first.host_nanoseconds, last.host_nanoseconds - since_first(last.slot));
  std::vector<KernelTime> times;
  for (size_t index = first.commands; index < last.commands; ++index) {
    const Entry& entry = entries_[index];
    KernelTime& time = times.emplace_back(entry.command);
    time.milliseconds = timestamps_.milliseconds_between(entry.start, entry.end);
    time.start_nanoseconds = origin + since_first(entry.start);
  }
  return times;
}

}  // namespace hekla::gpu
