// Turns a stream's launches into batches of commands, with their barriers. Private to gpu/.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>

#include "gpu/batches.h"
#include "gpu/context.h"
#include "gpu/faults.h"
#include "gpu/hazards.h"
#include "gpu/held_launch.h"
#include "gpu/launch.h"
#include "gpu/pipelines.h"
#include "gpu/profile.h"
#include "gpu/settings.h"
#include "gpu/timestamps.h"
#include "gpu/waiting_launches.h"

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
  bool is_too_long_to_hold(const Launch& launch);
  // Waits for a software driver that has fallen behind. Call it without the lock.
  void keep_pace();

  // Makes the next command wait for those that it conflicts with.
  void order(std::span<const Access> accesses);
  // Counts a recorded command, and submits the batch once that is worth it.
  void account(double work);
  void account_copy(uint64_t bytes);
  // Raises only if the device is lost.
  void try_submit();
  void submit();
  void expect_idle_device();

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
  const bool is_software = context.adapter.capabilities.is_software();
  const bool may_wait_after_launch = is_synchronous || is_software;
  const bool lacks_float64 = !context.adapter.capabilities.float64;
  std::mutex mutex;
  std::optional<HeldLaunch> held;
  Batches batches;
  Faults& faults;
  Timestamps timestamps;
  Profile profile;
  WaitingLaunches waiting;
  Hazards hazards;
  bool runs_ahead_of_compiler = true;
  bool expects_follower = false;
  std::atomic<bool> is_closed = false;

 private:
  // After a wait the device is idle, so batches start small and double. Small batches start the
  // device sooner; large ones cost fewer submissions.
  static constexpr int kFirstBatchCommands = 8;
  static constexpr int kMostBatchCommands = 128;
  static constexpr double kFirstBatchWork = 16e6;
  static constexpr double kMostBatchWork = 2e9;

  static double work_of(const Launch& launch, bool emulates_float64);
  // Only a launch that is large enough for the answer to depend on it looks up its kernel.
  bool has_more_work(const Launch& launch, double limit);

  // Advances `groups.first` as it goes, so that a failed call can be resumed.
  void record(const Launch& launch, const Pipeline& pipeline, Groups& groups);
  void add_to_capture(Recording& capture, const Launch& launch, Pipeline& pipeline, Groups groups);
  void put_off(const Launch& launch, Pipeline& pipeline, const Groups& groups);
  void add_behind_waiting(const Launch& launch, Pipeline& pipeline, const Groups& groups);
  void record_waiting(bool all);
  // A launch whose kernel cannot be built raises, and those behind it keep their places.
  void build_oldest();

  void bind(VkCommandBuffer commands, const Pipeline& pipeline);
  void barrier(VkCommandBuffer commands, VkPipelineStageFlags stages, VkAccessFlags access) const;

  const Pipeline* bound_ = nullptr;
  int commands_ = 0;
  double work_ = 0;
  double backlog_ = 0;
  int command_limit_ = kFirstBatchCommands;
  double work_limit_ = kFirstBatchWork;
};

}  // namespace hekla::gpu
