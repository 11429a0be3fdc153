// Decides which launches wait together, and when they go.
#pragma once

#include <optional>
#include <span>

#include "gpu/stream/pending.h"
#include "kernels/fusion/prologues.h"
#include "kernels/fusion/sequence.h"

namespace hekla::kernels::fusion {

// The stream's lock guards it.
class PendingGraph final : public gpu::Pending {
 public:
  explicit PendingGraph(gpu::Device& device) : device_(device) {}

  // These two return false if the launch is not to wait. The second is for one that takes no
  // epilogue.
  bool add(const Addition& addition, std::span<const Streamed> streamed,
           const gpu::Dispatch& dispatch, gpu::Outlet& outlet);
  bool hold(std::span<const Streamed> streamed, const gpu::Dispatch& dispatch, gpu::Outlet& outlet);

  void flush(gpu::Outlet& outlet) override;
  bool forget(const gpu::Range& freed) noexcept override;

  // See defer.h.
  void expect_epilogue() { expects_epilogue_ = true; }
  bool join(const gpu::Dispatch& epilogue, const gpu::Range& result, DType dtype,
            gpu::Outlet& outlet);

 private:
  bool take_prologues(std::span<const Streamed> streamed, const gpu::Dispatch& dispatch,
                      gpu::Outlet& outlet);
  void settle_prologues(gpu::Outlet& outlet);

  gpu::Device& device_;
  // In the order in which they run. The prologues are for the held launch, or else for the
  // sequence's first.
  Prologues prologues_;
  std::optional<gpu::Dispatch> held_;
  Sequence sequence_;
  // Prologues lack one only if sending the launches before it has raised. They then run last.
  bool has_consumer_ = false;
  bool expects_epilogue_ = false;
  Planner planner_;
};

}  // namespace hekla::kernels::fusion
