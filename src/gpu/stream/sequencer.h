// Keeps one order among the commands of all threads. A dispatch may be put off, and then passes
// through the compile queue and the recorder into a batch. Private to gpu/.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "gpu/stream/batches.h"
#include "gpu/stream/compile_queue.h"
#include "gpu/stream/faults.h"
#include "gpu/stream/pacing.h"
#include "gpu/stream/pending.h"
#include "gpu/stream/profile.h"
#include "gpu/stream/recorder.h"

namespace hekla::gpu {

class Sequencer final : Outlet {
 public:
  using Lock = std::unique_lock<std::mutex>;

  Sequencer(const Context& context, Pipelines& pipelines, Faults& faults);

  // These take the lock themselves. Stream describes them.
  void dispatch(const Dispatch& dispatch);
  bool with_pending(const std::function<bool(std::unique_ptr<Pending>&, Outlet&)>& action);
  bool forget(const Range& freed) noexcept;
  void flush_pending();
  [[nodiscard]] uint64_t flushes() const noexcept { return flushes_; }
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
  void send(const Dispatch& dispatch) override;
  bool is_built(const Variant& variant) override;
  [[nodiscard]] bool is_capturing() override { return batches_.capture() != nullptr; }
  [[nodiscard]] double time_of(const Dispatch& dispatch) const override {
    return recorder_.time_of(dispatch);
  }
  [[nodiscard]] double longest_batch() const override { return pacing_.longest_batch(); }
  [[nodiscard]] double longest_dispatch() const override { return Pacing::kLongestDispatch; }

  std::mutex mutex_;
  const bool fuses_ = !settings().disabled.fusion && !settings().synchronous;
  Batches batches_;
  Pacing pacing_;
  Profile profile_;
  Recorder recorder_;
  CompileQueue compile_queue_;
  Pipelines& pipelines_;
  std::unique_ptr<Pending> pending_;
  // These two may be read without the lock.
  std::atomic<bool> has_pending_ = false;
  std::atomic<uint64_t> flushes_ = 0;
};

}  // namespace hekla::gpu
