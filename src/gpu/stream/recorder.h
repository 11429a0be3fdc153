// Turns a stream's launches into batches of commands, with their barriers. Private to gpu/.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>

#include "gpu/launch.h"
#include "gpu/stream/batches.h"
#include "gpu/stream/compile_queue.h"
#include "gpu/stream/faults.h"
#include "gpu/stream/hazards.h"
#include "gpu/stream/held_launch.h"
#include "gpu/stream/pacing.h"
#include "gpu/stream/profile.h"
#include "gpu/stream/recent_writes.h"
#include "gpu/stream/timestamps.h"
#include "gpu/support/settings.h"
#include "gpu/vulkan/context.h"
#include "gpu/vulkan/pipelines.h"

namespace hekla::gpu {

// All that the stream's lock guards.
//
// When the driver lacks memory, a launch either raises and does nothing, or returns and runs. One
// that cannot be recorded after its call has returned waits, and the next command tries it again.
class Recorder {
 public:
  using Groups = WaitingLaunches::Groups;

  Recorder(const Context& context, Pipelines& pipelines, Faults& faults, bool is_capturing);

  // Takes the lock for a launch, which must come after the one that is held.
  std::unique_lock<std::mutex> enter_for_launch();
  // Takes the lock for anything else, which must come after every launch.
  std::unique_lock<std::mutex> enter();

  void add(const Launch& launch, Groups groups);
  void add_held();
  // Goes on with a long launch that has paused for the device to catch up. Takes the lock.
  void resume();
  [[nodiscard]] bool is_too_long_to_hold(const Launch& launch) const;
  // Waits for a device that has fallen behind. Call it without the lock.
  void keep_pace() {
    if (const Ticket due = pacing.due(); batches.is_ahead_of(due)) batches.sleep_until(due);
  }

  void copy(const Location& to, const Range& written, const Location& from, const Range& read);
  void replay(const Recording& recording);
  uint32_t record_timestamp();

  // Raises only if the device is lost.
  void try_submit();
  void submit();

  [[nodiscard]] bool is_timing() const { return profile.is_on(); }
  uint32_t start_timing();
  void end_timing(uint32_t start, KernelTime command);

  const Context& context;
  Pipelines& pipelines;
  VkPipelineLayout layout;
  const bool is_capturing;  // Its batches go to a Recording.
  const bool always_waits = settings().disabled.barrier_elision;
  const bool is_synchronous = settings().synchronous;
  const bool fuses = !settings().disabled.fusion && !is_synchronous;
  std::mutex mutex;
  std::optional<HeldLaunch> held;
  Batches batches;
  Faults& faults;
  Timestamps timestamps;
  Profile profile;
  Pacing pacing;
  WaitingLaunches waiting;
  RecentWrites recent_writes;  // On unified memory.
  double longest_dispatch = 0;
  Hazards hazards;
  bool runs_ahead_of_compiler = true;
  bool expects_follower = false;
  std::atomic<bool> is_paused = false;
  std::atomic<bool> is_closed = false;

 private:
  // Without a pipeline that is ready, doubles count as floats.
  [[nodiscard]] double time_of(const Launch& launch, const Pipeline* pipeline = nullptr) const;

  // Notes whether the next command must wait for those before it.
  void order(std::span<const Access> accesses);
  // The commands, with any barrier that the next one needs. A driver that orders dispatches needs
  // none `within_run`.
  VkCommandBuffer ordered_commands(bool within_run);
  void note_writes(std::span<const Access> accesses);
  // Counts a recorded command, and submits the batch once that is worth it.
  void account(double time);
  void wait_for_room();

  // Advances `groups.first` as it goes, so that a call that fails or pauses can be resumed.
  void record(const Launch& launch, const Pipeline& pipeline, Groups& groups, bool may_pause);
  void add_to_capture(Recording& capture, const Launch& launch, Pipeline& pipeline, Groups groups);
  void put_off(const Launch& launch, Pipeline& pipeline, const Groups& groups);
  void add_behind_waiting(const Launch& launch, Pipeline& pipeline, const Groups& groups);
  void record_waiting(bool all, bool may_pause);
  // A launch whose kernel cannot be built raises, and those behind it keep their places.
  void build_oldest();

  void bind(VkCommandBuffer commands, const Pipeline& pipeline);
  void barrier(VkCommandBuffer commands, VkPipelineStageFlags stages, VkAccessFlags access) const;

  const Pipeline* bound_ = nullptr;
  bool owes_barrier_ = false;
  bool is_in_run_ =
      false;  // The batch's last command is a dispatch, which the next one will follow.
};

}  // namespace hekla::gpu
