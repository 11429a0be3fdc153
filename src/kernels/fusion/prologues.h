// Maps whose only use is as an operand of one kernel, which may then compute them in its loads:
// a weight that is cast or scaled on use, or keys that are repeated for grouped heads.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "kernels/fusion/sequence.h"

namespace hekla::kernels::fusion {

class Prologues {
 public:
  [[nodiscard]] bool empty() const;

  // Takes over the maps that make these operands of `consumer`, where they can run last.
  void take(Sequence& from, std::span<const Streamed> operands, const gpu::Dispatch& consumer);
  // Whether a later launch needs one of their results.
  [[nodiscard]] bool are_needed_by(const gpu::Dispatch& dispatch) const;
  bool forget(const gpu::Range& freed) noexcept;

  // The consumer with the maps in it, if their results have been freed and its kernel is built.
  // Otherwise it sends the maps.
  std::optional<gpu::Launch> settle(gpu::Device& device, Planner& planner,
                                    const gpu::Dispatch& consumer, gpu::Outlet& outlet);
  void flush(gpu::Device& device, Planner& planner, gpu::Outlet& outlet);

 private:
  std::optional<gpu::Launch> fuse(gpu::Device& device, Planner& planner,
                                  const gpu::Dispatch& consumer, gpu::Outlet& outlet) const;

  // Each ends with the map that makes the operand. The last sequence would run first.
  std::array<Sequence, kMostStreamed> sequences_;
  std::array<int, kMostStreamed> widths_{};
};

}  // namespace hekla::kernels::fusion
