// Faults that kernels report, such as an index out of range. Private to gpu/.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "gpu/context.h"
#include "gpu/error.h"

namespace hekla::gpu {

struct Fault {
  ErrorKind kind;
  std::string message;
};

// The status word that kernels write. Not thread-safe.
class Faults {
 public:
  explicit Faults(const Context& context);

  [[nodiscard]] uint64_t address() const { return record_->vulkan_address; }

  // Keeps the first fault, before its label is reused. Call it at least once in 65,536 launches.
  void collect();
  bool is_pending();
  std::optional<Fault> take();

 private:
  const History& history_;
  std::unique_ptr<Buffer> record_;
  std::optional<Fault> pending_;
};

}  // namespace hekla::gpu
