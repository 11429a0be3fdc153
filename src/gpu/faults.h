// Faults that kernels report, such as an index out of range. Private to gpu/.
#pragma once

#include <array>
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

// The status word that kernels write, and the operator behind each recent launch. Not thread-safe.
class Faults {
 public:
  explicit Faults(const Context& context);

  [[nodiscard]] uint64_t address() const { return record_->vulkan_address; }

  // A captured launch outlives any label of its own.
  static constexpr uint16_t kReplayLabel = 0;

  // The number by which a launch of the current operator names itself.
  uint32_t next_label() {
    if (++label_ == kReplayLabel) ++label_;
    operators_[label_] = current_operator();
    return label_;
  }

  // Keeps the first fault, before its label is reused. Call it at least once in 65,536 launches.
  void collect();
  std::optional<Fault> take();

 private:
  std::unique_ptr<Buffer> record_;
  std::optional<Fault> pending_;
  uint16_t label_ = 0;
  std::array<const char*, 1 << 16> operators_{};
};

}  // namespace hekla::gpu
