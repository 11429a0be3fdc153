#include "gpu/stream.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <exception>
#include <mutex>
#include <optional>

#include "gpu/error.h"
#include "gpu/interruption.h"
#include "gpu/platform.h"
#include "gpu/recorder.h"

namespace hekla::gpu {

Stream::Stream(const Context& context, Pipelines& pipelines)
    : faults_(std::make_unique<Faults>(context)),
      recorder_(std::make_unique<Recorder>(context, pipelines, *faults_)) {}

Stream::~Stream() { close(); }

void Stream::dispatch(const Launch& launch, uint32_t groups) {
  Recorder& recorder = current();
  {
    const auto lock = recorder.enter_for_launch();
    recorder.add(launch, {groups, false});
  }
  if (!recorder.may_wait_after_launch) return;
  if (recorder.is_software) recorder.keep_pace();
  if (recorder.is_synchronous && !recorder.is_capturing) synchronize();
}

bool Stream::hold(const Launch& launch, int64_t groups, const Opening& opening) {
  Recorder& recorder = current();
  const Adapter& adapter = recorder.context.adapter;
  if (!recorder.fuses || groups > adapter.capabilities.max_groups ||
      !HeldLaunch::has_room(launch, 0, adapter.push_constant_bytes)) {
    return false;
  }
  if (recorder.is_software) recorder.keep_pace();
  const auto lock = recorder.enter_for_launch();
  if (recorder.is_too_long_to_hold(launch)) return false;
  recorder.batches.commands();
  recorder.held.emplace(launch, static_cast<uint32_t>(groups), opening);
  return true;
}

bool Stream::join(const Launch& follower, const Opening& opening) {
  Recorder& recorder = current();
  const std::scoped_lock lock(recorder.mutex);
  recorder.expects_follower = false;
  return recorder.held &&
         recorder.held->join(follower, opening, recorder.context.adapter.push_constant_bytes);
}

void Stream::expect_follower() {
  Recorder& recorder = current();
  const std::scoped_lock lock(recorder.mutex);
  recorder.expects_follower = true;
}

Ticket Stream::copy(const Location& to, const Range& written, const Location& from,
                    const Range& read) {
  Recorder& recorder = current();
  const VkBufferCopy region{from.offset, to.offset, read.end - read.begin};
  const auto lock = recorder.enter();
  recorder.refuse_in_capture("copy to or from the host");
  recorder.order(std::array{Access{written, true}, Access{read, false}});
  const uint32_t start = recorder.start_timing();
  recorder.context.vkCmdCopyBuffer(recorder.batches.commands(), from.buffer->handle.get(),
                                   to.buffer->handle.get(), 1, &region);
  if (recorder.is_timing()) {
    recorder.end_timing(start, {current_operator(), KernelTime::kCopy, launch_tag(), region.size});
  }
  const Ticket ticket = latest();
  recorder.account_copy(region.size);
  return ticket;
}

Ticket Stream::latest() const noexcept { return recorder_->batches.latest(); }

void Stream::flush() {
  const auto lock = recorder_->enter();
  recorder_->submit();
}

bool Stream::is_done(Ticket ticket) { return recorder_->batches.is_done(ticket); }

void Stream::wait(Ticket ticket) {
  Recorder& recorder = *recorder_;
  if (is_done(ticket)) return;
  {
    // Work that has been submitted finishes, whatever keeps later launches from being recorded.
    const auto lock =
        ticket > recorder.batches.submitted() ? recorder.enter() : std::unique_lock(recorder.mutex);
    if (recorder.is_closed)
      raise(ErrorKind::Runtime, "Hekla has shut down: the process is exiting.");
    if (ticket > recorder.batches.submitted()) recorder.submit();
    if (ticket == latest()) recorder.expect_idle_device();
  }
  recorder.batches.wait_submitted(ticket);
}

void Stream::synchronize(Ticket ticket) {
  current().refuse_in_capture("wait for the device");
  recorder_->context.refuse_if_lost();
  wait(ticket);
  std::unique_lock lock(recorder_->mutex);
  if (!faults_->is_pending()) return;
  // Kernels that are still running may report the same fault again.
  lock.unlock();
  wait(latest());
  lock.lock();
  const std::optional<Fault> fault = faults_->take();
  lock.unlock();
  if (fault) raise(fault->kind, fault->message);
}

void Stream::set_runs_ahead_of_compiler(bool runs_ahead) {
  const auto lock = recorder_->enter();
  recorder_->runs_ahead_of_compiler = runs_ahead;
}

void Stream::begin_capture(Recording& recording, bool is_private) {
  const auto lock = recorder_->enter();
  recorder_->refuse_in_capture("begin a capture");
  if (private_recorder_) Recorder::raise_in_capture("begin a capture");
  if (is_private) {
    private_recorder_ =
        std::make_unique<Recorder>(recorder_->context, recorder_->pipelines, *faults_);
    private_thread_ = std::this_thread::get_id();
  }
  Recorder& recorder = current();
  recorder.submit();
  recorder.batches.capture_into(&recording);
  recorder.is_capturing = true;
  // A replay may follow any command.
  recorder.hazards.assume_everything();
}

void Stream::end_capture() {
  Recorder& recorder = current();
  std::exception_ptr failure;
  {
    const std::scoped_lock lock(recorder.mutex);
    try {
      recorder.add_held();
    } catch (...) {
      failure = std::current_exception();
    }
    recorder.try_submit();
    recorder.batches.capture_into(nullptr);
    recorder.is_capturing = false;
    // What ran before the capture is unknown to the hazards now.
    recorder.hazards.assume_everything();
  }
  if (&recorder != recorder_.get()) {
    const std::scoped_lock lock(recorder_->mutex);
    private_thread_ = std::thread::id();
    private_recorder_.reset();
  }
  if (failure) std::rethrow_exception(failure);
}

bool Stream::is_capturing() const { return current().is_capturing; }

Ticket Stream::replay(const Recording& recording) {
  Recorder& recorder = current();
  const auto lock = recorder.enter();
  recorder.refuse_in_capture("replay a graph");
  if (recorder.is_closed) return latest();
  const uint32_t start = recorder.start_timing();
  recorder.submit();
  recorder.faults.collect();
  {
    const OperatorScope scope(History::kReplay);
    recorder.context.history.next_label();
  }
  recorder.batches.replay(recording);
  recorder.hazards.assume_everything();
  const Ticket ticket = latest();
  try {
    if (recorder.is_timing()) {
      recorder.end_timing(start, {"graph", KernelTime::kReplay, launch_tag()});
    }
  } catch (const std::exception&) {
    // The graph runs, and its owner needs the ticket. Only the profile goes without it.
    recorder.timestamps.release(start);
  }
  return ticket;
}

Timestamp Stream::record_timestamp() {
  current().refuse_in_capture("record a timed event");
  const auto lock = recorder_->enter();
  recorder_->refuse_in_capture("record a timed event");
  const uint32_t slot = recorder_->timestamps.record(recorder_->batches.commands());
  return {latest(), slot};
}

double Stream::milliseconds_between(const Timestamp& first, const Timestamp& second) {
  synchronize(std::max(first.ticket, second.ticket));
  const std::scoped_lock lock(recorder_->mutex);
  return recorder_->timestamps.milliseconds_between(first.slot, second.slot);
}

void Stream::release(const Timestamp& timestamp) noexcept {
  if (is_forked_child()) return;
  const std::scoped_lock lock(recorder_->mutex);
  recorder_->timestamps.release(timestamp.slot);
}

ProfileMark Stream::mark_profile() {
  current().refuse_in_capture("time kernels");
  auto lock = recorder_->enter();
  recorder_->refuse_in_capture("time kernels");
  const uint32_t slot = recorder_->timestamps.record(recorder_->batches.commands());
  const size_t commands = recorder_->profile.size();
  const Ticket ticket = latest();
  lock.unlock();
  // PyTorch's profiler would swallow the exception.
  const Uninterrupted uninterrupted;
  wait(ticket);
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return {slot, now.count(), commands};
}

ProfileMark Stream::start_profile() {
  ProfileMark mark = mark_profile();
  const std::scoped_lock lock(recorder_->mutex);
  recorder_->profile.add_listener();
  mark.commands = recorder_->profile.size();
  return mark;
}

std::vector<KernelTime> Stream::stop_profile(const ProfileMark& start) {
  const auto stop_listening = [&] {
    const std::scoped_lock lock(recorder_->mutex);
    recorder_->timestamps.release(start.slot);
    recorder_->profile.remove_listener();
  };
  std::vector<KernelTime> times;
  try {
    const ProfileMark end = mark_profile();
    const std::scoped_lock lock(recorder_->mutex);
    recorder_->timestamps.release(end.slot);
    times = recorder_->profile.between(start, end);
  } catch (...) {
    stop_listening();
    throw;
  }
  stop_listening();
  return times;
}

void Stream::close() noexcept {
  const Uninterrupted under_the_lock;
  const std::scoped_lock lock(recorder_->mutex);
  recorder_->is_closed = true;
  recorder_->held.reset();
  recorder_->waiting.clear();
  try {
    recorder_->batches.wait_submitted(recorder_->batches.submitted());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a lost device is idle.
  }
}

}  // namespace hekla::gpu
