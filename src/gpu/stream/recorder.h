// Writes commands into batches, with the barriers that they need, and submits each batch when the
// pacing says so. Private to gpu/.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <utility>

#include "gpu/stream/batches.h"
#include "gpu/stream/dispatch.h"
#include "gpu/stream/faults.h"
#include "gpu/stream/hazards.h"
#include "gpu/stream/pacing.h"
#include "gpu/stream/profile.h"
#include "gpu/stream/recent_writes.h"
#include "gpu/support/settings.h"
#include "gpu/vulkan/context.h"
#include "gpu/vulkan/pipelines.h"

namespace hekla::gpu {

// Not thread-safe.
class Recorder {
 public:
  Recorder(const Context& context, VkPipelineLayout layout, Batches& batches, Pacing& pacing,
           Profile& profile, Faults& faults);

  // Without a pipeline that is ready, doubles count as floats.
  [[nodiscard]] double time_of(const Dispatch& dispatch, const Pipeline* pipeline = nullptr) const;
  // Advances `progress` as it goes, so that a call that fails can be resumed. With `may_pause`, it
  // returns false in place of waiting for the device in the middle of a long dispatch.
  bool dispatch(const Dispatch& dispatch, const Pipeline& pipeline, Progress& progress,
                bool may_pause);
  void copy(const Location& to, const Range& written, const Location& from, const Range& read);
  Ticket replay(const Recording& recording);
  uint32_t record_timestamp();
  // Makes the next command wait for all that went before it.
  void order_after_everything() { hazards_.assume_everything(); }

  // Raises only if the device is lost.
  void try_submit();
  void submit();
  // Nothing reaches the device after this.
  void close() { is_closed_ = true; }
  [[nodiscard]] bool is_closed() const { return is_closed_; }

  // On unified memory: the last batch that writes `range`.
  [[nodiscard]] Ticket last_write(const Range& range) const {
    return recent_writes_.last_in(range);
  }
  // The estimated seconds of the longest dispatch since the last call.
  double take_longest_dispatch() { return std::exchange(longest_dispatch_, 0); }

 private:
  // Notes whether the next command must wait for those before it.
  void order(std::span<const Access> accesses);
  // The commands, with any barrier that the next one needs. A driver that orders dispatches needs
  // none `within_run`.
  VkCommandBuffer ordered_commands(bool within_run);
  void note_writes(std::span<const Access> accesses);
  // Counts a recorded command, and submits the batch once that is worth it.
  void account(double time);
  void wait_for_room();

  uint32_t start_timing();
  void end_timing(uint32_t start, KernelTime command);

  void bind(VkCommandBuffer commands, const Pipeline& pipeline);
  void barrier(VkCommandBuffer commands, VkPipelineStageFlags stages, VkAccessFlags access) const;

  const Context& context_;
  VkPipelineLayout layout_;
  Batches& batches_;
  Pacing& pacing_;
  Profile& profile_;
  Faults& faults_;
  const bool always_waits_ = settings().disabled.barrier_elision;
  Hazards hazards_;
  RecentWrites recent_writes_;
  double longest_dispatch_ = 0;
  const Pipeline* bound_ = nullptr;
  bool owes_barrier_ = false;
  // The batch's last command is a dispatch, which the next one will follow.
  bool is_in_run_ = false;
  std::atomic<bool> is_closed_ = false;
};

}  // namespace hekla::gpu
