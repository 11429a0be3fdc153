// Diverts one caller's launches into a recording, for gpu/graph.h.
#pragma once

#include <atomic>
#include <memory>

#include "gpu/support/caller.h"

namespace hekla::gpu {

class Context;
class Faults;
class Pipelines;
class Sequencer;
struct Recording;

// Between `begin` and `end`, the current caller's launches are kept and do not run, and its copies,
// timestamps and synchronize() raise. Other callers go on as usual.
class Capture {
 public:
  Capture(const Context& context, Pipelines& pipelines, Faults& faults, Sequencer& live);
  ~Capture();
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  // A private capture takes this one thread, and none of those that work for it.
  void begin(Recording& recording, bool is_private);
  void end();

  // Whether this thread's launches are being captured.
  [[nodiscard]] bool is_on() const {
    const Caller captured = captured_.load(std::memory_order_acquire);
    return captured != 0 && captured == (is_private_ ? this_thread() : current_caller());
  }
  // Raises if so. `action` is what cannot be done then.
  void refuse(const char* action) const;
  // The one that takes this thread's launches.
  [[nodiscard]] Sequencer& sequencer() const { return is_on() ? *own_ : live_; }

 private:
  const Context& context_;
  Pipelines& pipelines_;
  Faults& faults_;
  Sequencer& live_;
  std::unique_ptr<Sequencer> own_;  // Made by the first capture.
  std::atomic<Caller> captured_ = 0;
  std::atomic<bool> is_private_ = false;
};

}  // namespace hekla::gpu
