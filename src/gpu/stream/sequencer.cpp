#include "gpu/stream/sequencer.h"

#include <algorithm>
#include <exception>

#include "gpu/support/error.h"
#include "gpu/support/interruption.h"

namespace hekla::gpu {

Sequencer::Sequencer(const Context& context, Pipelines& pipelines, Faults& faults)
    : batches_(context),
      pacing_(context),
      profile_(context),
      recorder_(context, pipelines.layout(), batches_, pacing_, profile_, faults),
      compile_queue_(context, pipelines, batches_, recorder_,
                     std::min(pacing_.longest_queue(), Pacing::kLongestDispatch)),
      pipelines_(pipelines) {}

// Waits for a device that has fallen behind are outside the lock, where Ctrl-C can end them.
void Sequencer::dispatch(const Dispatch& dispatch) {
  pacing_.wait_for_room(batches_);
  Lock guard = lock();
  release_held();
  compile_queue_.add(dispatch, {});
  while (compile_queue_.is_paused()) {
    guard.unlock();
    pacing_.wait_for_room(batches_);
    guard.lock();
    compile_queue_.resume();
  }
}

bool Sequencer::with_pending(
    const std::function<bool(std::unique_ptr<Pending>&, Outlet&)>& action) {
  if (!fuses_) return false;
  pacing_.wait_for_room(batches_);
  const Lock guard = lock();
  has_pending_.store(true, std::memory_order_relaxed);
  return action(pending_, *this);
}

bool Sequencer::forget(const Range& freed) noexcept {
  if (!has_pending_) return false;
  const Lock guard = lock();
  return pending_ && pending_->forget(freed);
}

void Sequencer::flush_pending() {
  if (!has_pending_) return;
  const Lock guard = lock();
  release_held();
}

Ticket Sequencer::replay(const Recording& recording) {
  pacing_.wait_for_room(batches_);
  const Lock guard = enter();
  return recorder_.replay(recording);
}

void Sequencer::wait(Ticket ticket) {
  if (batches_.is_done(ticket)) return;
  {
    // Work that has been submitted finishes, whatever keeps later dispatches from being recorded.
    const Lock guard = ticket > batches_.submitted() ? enter() : lock();
    if (recorder_.is_closed()) {
      raise(ErrorKind::Runtime, "Hekla has shut down: the process is exiting.");
    }
    if (ticket > batches_.submitted()) recorder_.submit();
    if (ticket == batches_.latest()) pacing_.expect_idle_device();
  }
  batches_.wait_submitted(ticket);
}

double Sequencer::take_longest_dispatch() {
  const Lock guard = lock();
  release_held();
  return recorder_.take_longest_dispatch();
}

void Sequencer::set_runs_ahead_of_compiler(bool runs_ahead) {
  const Lock guard = enter();
  compile_queue_.set_runs_ahead(runs_ahead);
}

void Sequencer::close() noexcept {
  const Uninterrupted under_the_lock;
  const Lock guard = lock();
  compile_queue_.clear();
  try {
    pending_.reset();
    recorder_.try_submit();
    batches_.wait_submitted(batches_.submitted());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a lost device is idle.
  }
  recorder_.close();
}

void Sequencer::begin_capture(Recording& recording) {
  const Lock guard = lock();
  batches_.capture_into(&recording);
  // A replay may follow any command.
  recorder_.order_after_everything();
  pacing_.expect_idle_device();
}

void Sequencer::end_capture() {
  std::exception_ptr failure;
  const Lock guard = lock();
  try {
    release_held();
  } catch (...) {
    failure = std::current_exception();
    batches_.capture()->lacks_commands = true;
    pending_.reset();
  }
  recorder_.try_submit();
  batches_.capture_into(nullptr);
  if (failure) std::rethrow_exception(failure);
}

Sequencer::Lock Sequencer::enter() {
  Lock guard = lock();
  release_held();
  compile_queue_.drain();
  return guard;
}

void Sequencer::release_held() {
  if (!has_pending_) return;
  if (pending_) pending_->flush(*this);
  has_pending_.store(false, std::memory_order_relaxed);
}

void Sequencer::send(const Dispatch& dispatch) {
  flushes_.store(flushes_ + 1, std::memory_order_relaxed);
  const OperatorScope scope(dispatch.operator_name);
  compile_queue_.add(dispatch, {.was_held = true});
}

bool Sequencer::is_built(const Variant& variant) {
  return pipelines_.has_optional(variant, /*waits=*/is_capturing());
}

}  // namespace hekla::gpu
