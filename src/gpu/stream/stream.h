// The ordered commands of one device.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gpu/stream/capture.h"
#include "gpu/stream/profiler.h"
#include "gpu/stream/ticket.h"
#include "gpu/support/address.h"

namespace hekla::gpu {

struct Dispatch;
class Outlet;
class Pending;

// Commands take effect as if run one by one, in the order recorded; those that touch different
// memory overlap. They are submitted in batches while the host runs ahead. Safe from any thread.
class Stream {
 public:
  Stream(const Context& context, Pipelines& pipelines);
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  void dispatch(const Dispatch& dispatch);
  // Lets `action` add to the launches that have been put off, and returns what it does. They start
  // as null. With fusion disabled it returns false at once.
  using PendingAction = std::function<bool(std::unique_ptr<Pending>&, Outlet&)>;
  bool with_pending(const PendingAction& action);
  // See Pending::forget.
  bool forget(const Range& freed) noexcept;
  // It changes when launches that were put off are recorded.
  [[nodiscard]] uint64_t flushes() const noexcept;
  Ticket copy(const Location& to, const Range& written, const Location& from, const Range& read);

  // Covers every command so far.
  [[nodiscard]] Ticket latest();
  // The same, but for launches that have been put off. Those touch no host memory.
  [[nodiscard]] Ticket recorded() const noexcept;
  // Hands recorded commands to the device without waiting.
  void flush();
  bool is_done(Ticket ticket);
  void wait(Ticket ticket);
  // These two also raise the faults that concern this thread: see gpu/stream/faults.h.
  bool query(Ticket ticket);
  void synchronize(Ticket ticket);
  void synchronize() { synchronize(latest()); }
  // On unified memory: for the commands that write `range`, and no later ones.
  void synchronize_writes(const Range& range);

  // The estimated seconds of this thread's longest dispatch since the last call.
  double take_longest_dispatch();

  // Whether a launch may return before its kernel is built, which leaves that time to the next
  // wait.
  void set_runs_ahead_of_compiler(bool runs_ahead);

  Capture& capture() { return capture_; }
  [[nodiscard]] bool is_capturing() const { return capture_.is_on(); }
  Ticket replay(const Recording& recording);

  Timestamp record_timestamp();
  double milliseconds_between(const Timestamp& first, const Timestamp& second);
  void release(const Timestamp& timestamp) noexcept;

  Profiler& profiler() { return profiler_; }

  // Waits for all work, and returns the errors that no thread has heard of. For the exit.
  std::vector<std::string> finish();
  // Finishes submitted work at exit. Nothing more reaches the device afterwards.
  void close() noexcept;

 private:
  void raise_faults();

  const Context& context_;
  const bool is_synchronous_;
  std::unique_ptr<Faults> faults_;
  std::unique_ptr<Sequencer> sequencer_;
  Capture capture_;
  Profiler profiler_;
};

}  // namespace hekla::gpu
