// The ordered commands of one device.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "gpu/address.h"

namespace hekla::gpu {

class Context;
class Launch;
class Pipelines;
struct Recording;

// Names a batch of commands. Tickets rise, and zero is always done.
using Ticket = uint64_t;

struct Timestamp {
  Ticket ticket = 0;
  uint32_t slot = 0;
};

struct KernelTime {
  const char* operator_name;
  std::string kernel;
  double milliseconds;
  uint64_t bytes;
  double operations;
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
  bool hold(const Launch& launch, int64_t groups, const Range& result, int kind);
  bool join(const Launch& follower, const Range& result, int kind);
  Ticket copy(const Location& to, const Range& written, const Location& from, const Range& read);

  // Covers every command recorded so far.
  [[nodiscard]] Ticket latest() const noexcept;
  // Hands recorded commands to the device without waiting.
  void flush();
  bool is_done(Ticket ticket);
  void wait(Ticket ticket);
  // Waits, then raises any fault that a kernel has reported.
  void synchronize(Ticket ticket);
  void synchronize() { synchronize(latest()); }

  // Whether a launch may return before its kernel is built, which leaves that time to the next
  // wait.
  void set_runs_ahead_of_compiler(bool runs_ahead);

  // Between these, launches from every thread are kept in `recording` and do not run. Copies,
  // timestamps and synchronize() raise.
  void begin_capture(Recording& recording);
  void end_capture();
  [[nodiscard]] bool is_capturing() const;
  Ticket replay(const Recording& recording);

  Timestamp record_timestamp();
  double milliseconds_between(const Timestamp& first, const Timestamp& second);
  void release(const Timestamp& timestamp) noexcept;

  // Between these, kernels run one at a time and each is timed.
  void start_profile();
  std::vector<KernelTime> stop_profile();

  // Finishes submitted work at exit. Nothing more reaches the device afterwards.
  void close() noexcept;

 private:
  class Recorder;
  std::unique_ptr<Recorder> recorder_;
};

}  // namespace hekla::gpu
