// The ordered commands of one device.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "gpu/support/address.h"
#include "gpu/support/caller.h"

namespace hekla::gpu {

class Context;
class Faults;
class Launch;
class Pipelines;
class Recorder;
struct Opening;
struct Recording;

// Names a batch of commands. Tickets rise, and zero is always done.
using Ticket = uint64_t;

struct Timestamp {
  Ticket ticket = 0;
  uint32_t slot = 0;
};

struct KernelTime {
  // What `kernel` is for the commands that are no kernels.
  static constexpr const char* kCopy = "copy";
  static constexpr const char* kReplay = "replay";

  const char* operator_name;
  std::string kernel;
  uint64_t tag = 0;
  uint64_t bytes = 0;
  double operations = 0;
  double milliseconds = 0;
  int64_t start_nanoseconds = 0;  // On the system clock.
};

// A moment on both the device's clock and the system's, and the count of commands timed by then.
struct ProfileMark {
  uint32_t slot;
  int64_t host_nanoseconds;
  size_t commands;
};

// Commands take effect as if run one by one, in the order recorded; those that touch different
// memory overlap. They are submitted in batches while the host runs ahead. Safe from any thread.
class Stream {
 public:
  Stream(const Context& context, Pipelines& pipelines);
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  void dispatch(const Launch& launch, uint32_t groups);
  // See Launch::dispatch_open and Launch::follow. Each returns false if it has done nothing.
  bool hold(const Launch& launch, int64_t groups, const Opening& opening);
  bool join(const Launch& follower, const Opening& opening);
  // Until the next `join`, even long work is held, since a follower is known to come.
  void expect_follower();
  Ticket copy(const Location& to, const Range& written, const Location& from, const Range& read);

  // Covers every command recorded so far.
  [[nodiscard]] Ticket latest() const noexcept;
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

  // Between these, the current caller's launches are kept in `recording` and do not run, and its
  // copies, timestamps and synchronize() raise. Other callers go on as usual. A private capture
  // takes this one thread, and none of those that work for it.
  void begin_capture(Recording& recording, bool is_private);
  void end_capture();
  // Whether this thread's launches are being captured.
  [[nodiscard]] bool is_capturing() const {
    const Caller captured = captured_.load(std::memory_order_acquire);
    return captured != 0 && captured == (is_capture_private_ ? this_thread() : current_caller());
  }
  Ticket replay(const Recording& recording);

  Timestamp record_timestamp();
  double milliseconds_between(const Timestamp& first, const Timestamp& second);
  void release(const Timestamp& timestamp) noexcept;

  // Between these, commands run one at a time and each is timed. Both wait for the device.
  ProfileMark start_profile();
  std::vector<KernelTime> stop_profile(const ProfileMark& start);

  // Waits for all work, and returns the errors that no thread has heard of. For the exit.
  std::vector<std::string> finish();
  // Finishes submitted work at exit. Nothing more reaches the device afterwards.
  void close() noexcept;

 private:
  // The one that takes this thread's commands.
  [[nodiscard]] Recorder& current() const { return is_capturing() ? *capturer_ : *recorder_; }
  void refuse_in_capture(const char* action) const;
  void raise_faults();
  ProfileMark mark_profile();

  std::unique_ptr<Faults> faults_;
  std::unique_ptr<Recorder> recorder_;
  std::unique_ptr<Recorder> capturer_;  // Made by the first capture.
  std::atomic<Caller> captured_ = 0;
  std::atomic<bool> is_capture_private_ = false;
};

}  // namespace hekla::gpu
