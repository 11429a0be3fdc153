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
      fusion_(context.adapter.push_constant_bytes) {}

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

bool Sequencer::hold(const Dispatch& dispatch, const EpilogueTarget& target) {
  if (!fuses_ || !fusion_.can_hold(dispatch)) return false;
  pacing_.wait_for_room(batches_);
  const Lock guard = lock();
  release_held();
  // It must stay one dispatch, in the batch that latest() names now. Long work should also start
  // at once, as the program may be counting on the overlap.
  const double limit =
      fusion_.expects_epilogue() ? Pacing::kLongestDispatch : pacing_.longest_batch();
  if (recorder_.time_of(dispatch) > limit / 2) return false;
  batches_.commands();
  fusion_.hold(dispatch, target);
  return true;
}

bool Sequencer::join(const Dispatch& epilogue, const EpilogueTarget& target) {
  const Lock guard = lock();
  return fusion_.join(epilogue, target);
}

void Sequencer::expect_epilogue() {
  const Lock guard = lock();
  fusion_.expect_epilogue();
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
    if (fusion_.is_holding()) fusion_.release();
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
  if (!fusion_.is_holding()) return;
  const Dispatch last = fusion_.release();
  const OperatorScope scope(last.operator_name);
  compile_queue_.add(last, {.was_held = true});
}

}  // namespace hekla::gpu
