// Launches that a stream has put off, so that several can become one. kernels/fusion holds them.
#pragma once

#include <memory>

#include "gpu/stream/dispatch.h"

namespace hekla::gpu {

// Where such launches go. It is used under the stream's lock.
class Outlet {
 public:
  // Even if this raises, the dispatch must not be sent again.
  virtual void send(const Dispatch& dispatch) = 0;
  // For a kernel that the caller can do without. The first call has it built in the background.
  virtual bool is_built(const Variant& variant) = 0;
  // A capture is made once and replayed often, so is_built() then waits for the kernel.
  [[nodiscard]] virtual bool is_capturing() = 0;
  // Estimated seconds, and those of the longest batch.
  [[nodiscard]] virtual double time_of(const Dispatch& dispatch) const = 0;
  [[nodiscard]] virtual double longest_batch() const = 0;
  [[nodiscard]] virtual double longest_dispatch() const = 0;

 protected:
  ~Outlet() = default;
};

class Pending {
 public:
  virtual ~Pending() = default;

  // Called before any other command. If it raises, what has not been sent is still pending.
  virtual void flush(Outlet& outlet) = 0;
  // No later command will read what this memory holds. Returns whether a pending one does.
  virtual bool forget(const Range& freed) noexcept = 0;
};

}  // namespace hekla::gpu
