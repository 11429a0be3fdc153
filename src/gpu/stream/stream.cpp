#include "gpu/stream/stream.h"

#include <algorithm>
#include <chrono>
#include <exception>
#include <mutex>
#include <optional>

#include "gpu/stream/recorder.h"
#include "gpu/support/error.h"
#include "gpu/support/interruption.h"
#include "gpu/support/platform.h"

namespace hekla::gpu {

Stream::Stream(const Context& context, Pipelines& pipelines)
    : faults_(std::make_unique<Faults>(context)),
      recorder_(std::make_unique<Recorder>(context, pipelines, *faults_, false)) {}

Stream::~Stream() { close(); }

void Stream::dispatch(const Launch& launch, uint32_t groups) {
  Recorder& recorder = current();
  recorder.keep_pace();
  {
    const auto lock = recorder.enter_for_launch();
    recorder.add(launch, {groups, false});
  }
  while (recorder.is_paused) {
    recorder.keep_pace();
    recorder.resume();
  }
  if (recorder.is_synchronous && !recorder.is_capturing) synchronize();
}

bool Stream::hold(const Launch& launch, int64_t groups, const Opening& opening) {
  Recorder& recorder = current();
  const Adapter& adapter = recorder.context.adapter;
  if (!recorder.fuses || groups > adapter.capabilities.max_groups ||
      !HeldLaunch::has_room(launch, 0, adapter.push_constant_bytes)) {
    return false;
  }
  recorder.keep_pace();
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
  refuse_in_capture("copy to or from the host");
  const auto lock = recorder_->enter();
  recorder_->copy(to, written, from, read);
  return latest();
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
    if (ticket == latest()) recorder.pacing.expect_idle_device();
  }
  recorder.batches.wait_submitted(ticket);
}

bool Stream::query(Ticket ticket) {
  if (!is_done(ticket)) return false;
  raise_faults();
  return true;
}

void Stream::synchronize(Ticket ticket) {
  refuse_in_capture("wait for the device");
  recorder_->context.refuse_if_lost();
  wait(ticket);
  raise_faults();
}

void Stream::synchronize_writes(const Range& range) {
  auto lock = recorder_->enter();
  const Ticket ticket = recorder_->recent_writes.last_in(range);
  lock.unlock();
  synchronize(ticket);
}

double Stream::take_longest_dispatch() {
  Recorder& recorder = current();
  const auto lock = recorder.enter_for_launch();
  return std::exchange(recorder.longest_dispatch, 0);
}

void Stream::raise_faults() {
  std::unique_lock lock(recorder_->mutex);
  faults_->collect(recorder_->batches);
  if (!faults_->is_pending()) return;
  // Kernels that are still running may report the same fault again.
  lock.unlock();
  wait(latest());
  lock.lock();
  faults_->collect(recorder_->batches);
  const std::optional<std::string> fault = faults_->take();
  lock.unlock();
  if (fault) raise(ErrorKind::Fault, *fault);
}

void Stream::set_runs_ahead_of_compiler(bool runs_ahead) {
  const auto lock = recorder_->enter();
  recorder_->runs_ahead_of_compiler = runs_ahead;
}

void Stream::begin_capture(Recording& recording, bool is_private) {
  refuse_in_capture("begin a capture");
  const auto lock = recorder_->enter();
  if (captured_ != 0) {
    raise(ErrorKind::Runtime, "Cannot begin a capture while another thread's graph is being ",
          "captured on ", recorder_->context.title(), ". Capture one at a time.");
  }
  if (!capturer_) {
    capturer_ =
        std::make_unique<Recorder>(recorder_->context, recorder_->pipelines, *faults_, true);
  }
  recording.label = recorder_->context.history.next_graph_label();
  capturer_->batches.capture_into(&recording);
  // A replay may follow any command.
  capturer_->hazards.assume_everything();
  capturer_->pacing.expect_idle_device();
  is_capture_private_ = is_private;
  captured_ = is_private ? this_thread() : current_caller();
}

void Stream::end_capture() {
  std::exception_ptr failure;
  const std::scoped_lock lock(capturer_->mutex);
  try {
    capturer_->add_held();
  } catch (...) {
    failure = std::current_exception();
  }
  capturer_->try_submit();
  capturer_->batches.capture_into(nullptr);
  captured_ = 0;
  if (failure) std::rethrow_exception(failure);
}

void Stream::refuse_in_capture(const char* action) const {
  if (!is_capturing()) return;
  raise(ErrorKind::Runtime, current_operator(), ": cannot ", action,
        " while a graph is being captured, because the captured work has not run. Do it before "
        "the capture, or after a replay.");
}

Ticket Stream::replay(const Recording& recording) {
  refuse_in_capture("replay a graph");
  Recorder& recorder = *recorder_;
  recorder.keep_pace();
  const auto lock = recorder.enter();
  if (recorder.is_closed) return latest();
  const uint32_t start = recorder.start_timing();
  recorder.submit();
  recorder.faults.collect(recorder.batches);
  recorder.context.history.note_replay(recording.label, current_caller());
  recorder.replay(recording);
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
  refuse_in_capture("record a timed event");
  const auto lock = recorder_->enter();
  const uint32_t slot = recorder_->record_timestamp();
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
  refuse_in_capture("time kernels");
  auto lock = recorder_->enter();
  const uint32_t slot = recorder_->record_timestamp();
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

std::vector<std::string> Stream::finish() {
  // Whoever found the device lost has been told.
  if (recorder_->context.is_lost()) return {};
  const Uninterrupted at_exit;
  try {
    if (!recorder_->is_closed) wait(latest());
  } catch (const std::exception& error) {
    return {error.what()};
  }
  const std::scoped_lock lock(recorder_->mutex);
  faults_->collect(recorder_->batches);
  return faults_->take_unheard();
}

void Stream::close() noexcept {
  const Uninterrupted under_the_lock;
  const std::scoped_lock lock(recorder_->mutex);
  recorder_->held.reset();
  recorder_->waiting.clear();
  try {
    recorder_->try_submit();
    recorder_->batches.wait_submitted(recorder_->batches.submitted());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a lost device is idle.
  }
  recorder_->is_closed = true;
}

}  // namespace hekla::gpu
