// Launches that have been put off, with who reads each result and until when.
#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <span>

#include "gpu/stream/pending.h"
#include "kernels/fusion/planner.h"
#include "kernels/fusion/trace.h"

namespace hekla::kernels::fusion {

struct Addition {
  const Operation& operation;
  std::span<const Operand> operands;
  std::span<const gpu::Range> ranges;
};

class Sequence {
 public:
  using Choice = std::bitset<kMostOperations>;

  [[nodiscard]] int size() const { return static_cast<int>(trace_.operations.size()); }
  [[nodiscard]] bool empty() const { return trace_.operations.empty(); }
  // False only after a flush that has raised.
  [[nodiscard]] bool is_whole() const { return sent_ == 0; }
  [[nodiscard]] const Trace& trace() const { return trace_; }
  [[nodiscard]] const gpu::Dispatch& launch(int number) const { return launches_[number].value(); }

  // `time` is the launch's, and `longest` bounds their sum.
  [[nodiscard]] bool has_room(const Addition& addition, const gpu::Dispatch& dispatch, double time,
                              double longest) const;
  void add(const Addition& addition, const gpu::Dispatch& dispatch, double time);
  void replace_first(const gpu::Dispatch& dispatch);
  // Hands these operations to an empty sequence, which is to run after this one.
  void move_to(Sequence& later, Choice chosen);

  // As in gpu::Pending.
  bool forget(const gpu::Range& freed) noexcept;
  void flush(gpu::Device& device, Planner& planner, gpu::Outlet& outlet);
  void clear();

 private:
  void link(int reader);
  void kill_results_within(const gpu::Range& range) noexcept;
  void keep(const Sequence& from, Choice chosen);
  void send_alone(int end, gpu::Outlet& outlet);

  Trace trace_;
  std::array<std::optional<gpu::Dispatch>, kMostOperations> launches_;
  int sent_ = 0;  // Of the operations.
  double time_ = 0;
  bool has_ended_ = false;  // A result that nothing read has been freed.
};

}  // namespace hekla::kernels::fusion
