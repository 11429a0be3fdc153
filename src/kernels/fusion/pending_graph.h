// Keeps the launches that have been put off, and follows who reads each result and until when.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "gpu/stream/pending.h"
#include "kernels/fusion/planner.h"
#include "kernels/fusion/trace.h"

namespace hekla::kernels::fusion {

// The stream's lock guards it.
class PendingGraph final : public gpu::Pending {
 public:
  struct Addition {
    const Operation& operation;
    std::span<const Operand> operands;
    std::span<const gpu::Range> ranges;
  };

  explicit PendingGraph(gpu::Device& device) : device_(device) {}

  // False if the launch is too long to wait.
  bool add(const Addition& addition, const gpu::Dispatch& dispatch, gpu::Outlet& outlet);
  void flush(gpu::Outlet& outlet) override;
  bool forget(const gpu::Range& freed) noexcept override;

  // See defer.h.
  void expect_epilogue() { expects_epilogue_ = true; }
  bool join(const gpu::Dispatch& epilogue, const gpu::Range& result, DType dtype,
            gpu::Outlet& outlet);

 private:
  void link(int reader);
  void kill_results_within(const gpu::Range& range) noexcept;
  void send_alone(int end, gpu::Outlet& outlet);

  gpu::Device& device_;
  Trace trace_;
  std::array<std::optional<gpu::Dispatch>, kMostOperations> launches_;
  int sent_ = 0;  // Of the operations. It outlasts only a flush that raises.
  double time_ = 0;
  bool has_ended_ = false;  // A result that nothing read has been freed.
  bool expects_epilogue_ = false;
  Planner planner_;
};

}  // namespace hekla::kernels::fusion
