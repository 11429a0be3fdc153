#include "gpu/stream/profiler.h"

#include <chrono>

#include "gpu/stream/sequencer.h"
#include "gpu/support/interruption.h"

namespace hekla::gpu {

ProfileMark Profiler::mark() {
  capture_.refuse("time kernels");
  auto lock = sequencer_.enter();
  const uint32_t slot = sequencer_.recorder().record_timestamp();
  const size_t commands = sequencer_.profile().size();
  const Ticket ticket = sequencer_.batches().latest();
  lock.unlock();
  // PyTorch's profiler would swallow the exception.
  const Uninterrupted uninterrupted;
  sequencer_.wait(ticket);
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return {slot, now.count(), commands};
}

ProfileMark Profiler::start() {
  ProfileMark first = mark();
  const auto lock = sequencer_.lock();
  sequencer_.profile().add_listener();
  first.commands = sequencer_.profile().size();
  return first;
}

std::vector<KernelTime> Profiler::stop(const ProfileMark& start) {
  const auto stop_listening = [&] {
    const auto lock = sequencer_.lock();
    sequencer_.profile().timestamps().release(start.slot);
    sequencer_.profile().remove_listener();
  };
  std::vector<KernelTime> times;
  try {
    const ProfileMark end = mark();
    const auto lock = sequencer_.lock();
    sequencer_.profile().timestamps().release(end.slot);
    times = sequencer_.profile().between(start, end);
  } catch (...) {
    stop_listening();
    throw;
  }
  stop_listening();
  return times;
}

}  // namespace hekla::gpu
