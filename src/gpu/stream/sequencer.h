// Keeps one order among the commands of all threads. A dispatch passes through fusion, the compile
// queue and the recorder into a batch. Private to gpu/.
#pragma once

#include <mutex>

#include "gpu/stream/batches.h"
#include "gpu/stream/compile_queue.h"
#include "gpu/stream/faults.h"
#include "gpu/stream/fusion.h"
#include "gpu/stream/pacing.h"
#include "gpu/stream/profile.h"
#include "gpu/stream/recorder.h"

namespace hekla::gpu {

class Sequencer {
 public:
  using Lock = std::unique_lock<std::mutex>;

  Sequencer(const Context& context, Pipelines& pipelines, Faults& faults);

  // These take the lock themselves. Stream describes them.
  void dispatch(const Dispatch& dispatch);
  bool hold(const Dispatch& dispatch, const EpilogueTarget& target);
  bool join(const Dispatch& epilogue, const EpilogueTarget& target);
  void expect_epilogue();
  Ticket replay(const Recording& recording);
  void wait(Ticket ticket);
  double take_longest_dispatch();
  void set_runs_ahead_of_compiler(bool runs_ahead);
  void close() noexcept;

  // Between these, batches are kept in `recording` in place of being submitted.
  void begin_capture(Recording& recording);
  void end_capture();

  // The lock guards the parts below. `enter` also records every dispatch so far, so that a command
  // that goes straight to the recorder comes after them.
  Lock lock() { return Lock(mutex_); }
  Lock enter();
  Recorder& recorder() { return recorder_; }
  Profile& profile() { return profile_; }
  Batches& batches() { return batches_; }

 private:
  void release_held();

  std::mutex mutex_;
  const bool fuses_ = !settings().disabled.fusion && !settings().synchronous;
  Batches batches_;
  Pacing pacing_;
  Profile profile_;
  Recorder recorder_;
  CompileQueue compile_queue_;
  Fusion fusion_;
};

}  // namespace hekla::gpu
