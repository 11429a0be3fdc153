// Faults that kernels report, such as an index out of range. Private to gpu/.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gpu/stream/batches.h"
#include "gpu/support/caller.h"
#include "gpu/vulkan/context.h"

namespace hekla::gpu {

// The records that kernels write, and who has heard of them. Not thread-safe.
//
// A fault is kept until its own caller has heard of it, or has ended. A thread that has used that
// caller's tensors hears of it too, once.
class Faults {
 public:
  explicit Faults(const Context& context);

  [[nodiscard]] uint64_t address() const { return records_->vulkan_address; }

  // Keeps each caller's first fault. Call it before a launch's label is reused.
  void collect(const Batches& batches);
  // Whether this thread should hear of one.
  [[nodiscard]] bool is_pending() const;
  std::optional<std::string> take();
  // Those that no thread has heard of.
  std::vector<std::string> take_unheard();

 private:
  struct Fault {
    Caller caller;
    std::string message;
    Callers listeners;

    [[nodiscard]] bool is_ours() const;
    [[nodiscard]] bool concerns_us() const;
  };

  const History& history_;
  std::unique_ptr<Buffer> records_;
  std::optional<Ticket> last_suspect_;  // The records of batches up to it may be yet to arrive.
  std::vector<Fault> pending_;
};

}  // namespace hekla::gpu
