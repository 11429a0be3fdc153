#include "gpu/recorder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <exception>
#include <utility>

#include "gpu/error.h"

namespace hekla::gpu {
namespace {

// Work is counted in bytes touched, since most kernels are bound by memory.
constexpr double kOperationsPerByte = 64;
constexpr double kCopyCostPerByte = 64;  // The bus is that much slower than device memory.
// The most work in one dispatch, for each core: well under a watchdog's two seconds on a slow GPU.
constexpr double kMostDispatchWorkPerCore = 2e8;
// The host runs only this far ahead of a software driver: about a tenth of a second. Seconds of
// backlog would be paid at a later read, which programs put under time limits, as YOLOv5's NMS is.
constexpr double kMostSoftwareBacklog = 4e6;
// About as long for a GPU, behind a kernel that is being built.
constexpr double kMostWaitingWorkPerCore = 1e9;

constexpr VkPipelineStageFlags kStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags kReads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

// The push constants of gpu/parameters.glsl.
struct PushConstants {
  uint32_t first_group;
  uint32_t label;
  uint64_t fault_address;
  std::array<std::byte, Launch::kMostPushedBytes> parameters;
};

// Doubles that are computed with integers make even a map wait for its arithmetic.
constexpr double kEmulatedByteWork = 32;

// A launch whose kernel the driver has had no memory for this often is given up, so that the
// device's tensors can be read again.
constexpr int kMostFailedBuilds = 8;

uint64_t bytes_touched(std::span<const Access> accesses) {
  uint64_t bytes = 0;
  for (const Access& access : accesses) bytes += access.range.end - access.range.begin;
  return bytes;
}

}  // namespace

Recorder::Recorder(const Context& context, Pipelines& pipelines, Faults& faults, bool is_capturing)
    : context(context),
      pipelines(pipelines),
      layout(pipelines.layout()),
      is_capturing(is_capturing),
      batches(context),
      faults(faults),
      timestamps(context),
      profile(timestamps),
      waiting(pipelines.thread_count(),
              context.adapter.capabilities.is_software()
                  ? kMostSoftwareBacklog
                  : kMostWaitingWorkPerCore * context.adapter.capabilities.core_count) {}

std::unique_lock<std::mutex> Recorder::enter_for_launch() {
  std::unique_lock lock(mutex);
  add_held();
  return lock;
}

std::unique_lock<std::mutex> Recorder::enter() {
  std::unique_lock lock = enter_for_launch();
  record_waiting(true);
  batches.keep_promise();
  return lock;
}

void Recorder::add(const Launch& launch, Groups groups) {
  Pipeline& pipeline = pipelines.request(launch.variant_);
  if (Recording* capture = batches.capture()) {
    add_to_capture(*capture, launch, pipeline, groups);
  } else if (waiting.empty() && pipeline.is_ready) {
    try {
      record(launch, pipeline, groups);
    } catch (const std::exception&) {
      context.refuse_if_lost();
      if (!groups.was_held && groups.first == 0) throw;
      put_off(launch, pipeline, groups);
    }
  } else if (!is_closed) {
    add_behind_waiting(launch, pipeline, groups);
  }
}

void Recorder::add_held() {
  if (!held) return;
  HeldLaunch last = *held;
  held.reset();
  const OperatorScope scope(last.operator_name);
  add(last.finish(), {last.groups, true});
}

bool Recorder::is_too_long_to_hold(const Launch& launch) {
  // It must stay one dispatch, in the batch that latest() names now. Long work should also start
  // at once, as the program may be counting on the overlap.
  double most_work = kMostDispatchWorkPerCore * context.adapter.capabilities.core_count;
  if (!expects_follower) most_work = std::min(most_work, kMostBatchWork);
  return has_more_work(launch, most_work / 2);
}

void Recorder::keep_pace() {
  {
    const auto lock = enter_for_launch();
    if (backlog_ + work_ <= kMostSoftwareBacklog || is_capturing || is_closed) return;
    // The batch may be the one in which the oldest of them is expected.
    if (!waiting.empty()) return;
    try_submit();
    backlog_ = 0;
  }
  batches.wait_submitted(batches.submitted());
}

void Recorder::order(std::span<const Access> accesses) {
  VkCommandBuffer commands = batches.commands();
  if (hazards.admit(accesses) || always_waits || is_timing()) {
    barrier(commands, kStages, kReads | kWrites);
  }
}

void Recorder::account(double work) {
  work_ += work;
  if (++commands_ < command_limit_ && work_ < work_limit_) return;
  try_submit();
  command_limit_ = std::min(2 * command_limit_, kMostBatchCommands);
  work_limit_ = std::min(2 * work_limit_, kMostBatchWork);
}

void Recorder::account_copy(uint64_t bytes) {
  account(static_cast<double>(bytes) * kCopyCostPerByte);
}

void Recorder::try_submit() {
  if (!batches.is_recording() || is_closed) return;
  // Downloads and faults must be visible to the host once the batch has finished.
  barrier(batches.commands(), VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  bound_ = nullptr;
  commands_ = 0;
  if (!is_capturing) backlog_ += work_;
  work_ = 0;
  batches.submit();
  if (!is_capturing) faults.collect(batches);
}

void Recorder::submit() {
  try_submit();
  if (!is_closed) batches.resend();
}

void Recorder::expect_idle_device() {
  command_limit_ = kFirstBatchCommands;
  work_limit_ = kFirstBatchWork;
}

uint32_t Recorder::start_timing() {
  if (!is_timing()) return 0;
  timestamps.reserve(2);
  return timestamps.record(batches.commands());
}

void Recorder::end_timing(uint32_t start, KernelTime command) {
  profile.add(std::move(command), start, timestamps.record(batches.commands()));
}

double Recorder::work_of(const Launch& launch, bool emulates_float64) {
  return static_cast<double>(bytes_touched(launch.accesses_)) *
             (emulates_float64 ? kEmulatedByteWork : 1) +
         launch.operations_ / kOperationsPerByte;
}

bool Recorder::has_more_work(const Launch& launch, double limit) {
  if (work_of(launch, lacks_float64) <= limit) return false;
  if (work_of(launch, false) > limit || is_closed) return true;
  Pipeline& pipeline = pipelines.request(launch.variant_);
  pipelines.finish(pipeline);
  return pipeline.emulates_float64;
}

void Recorder::record(const Launch& launch, const Pipeline& pipeline, Groups& groups) {
  const Context& vk = context;
  const Capabilities& device = vk.adapter.capabilities;

  const uint32_t total = groups.count;
  const double work = work_of(launch, pipeline.emulates_float64.load(std::memory_order_relaxed));
  const double pieces = std::ceil(work / (kMostDispatchWorkPerCore * device.core_count));
  const bool is_split = pieces > 1 && !groups.was_held;
  const uint32_t step = std::min(
      device.max_groups, is_split ? static_cast<uint32_t>(std::ceil(total / pieces)) : total);

  const std::span parameters(launch.parameters_.data(), launch.size_);
  const bool is_pushed = Launch::kHeaderBytes + parameters.size() <= vk.adapter.push_constant_bytes;
  PushConstants constants;
  if (is_pushed) std::ranges::copy(parameters, constants.parameters.begin());
  // The kernel's block is padded to its 8-byte alignment.
  const size_t pushed = Launch::kHeaderBytes + (is_pushed ? (parameters.size() + 7) & ~7U : 8);

  constants.label = is_capturing ? batches.capture()->label : vk.history.next_label(launch.caller_);
  constants.fault_address = faults.address();
  order(launch.accesses_);
  const uint32_t start = start_timing();
  while (groups.first < total) {
    if (!is_pushed) {
      if (!batches.has_room_for_parameters(parameters.size())) submit();
      if (is_closed) return;
      const uint64_t address = batches.store_parameters(parameters);
      std::memcpy(constants.parameters.data(), &address, sizeof address);
    }
    const uint32_t count = std::min(step, total - groups.first);
    VkCommandBuffer commands = batches.commands();
    bind(commands, pipeline);
    constants.first_group = groups.first;
    vk.vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                          static_cast<uint32_t>(pushed), &constants);
    vk.begin_label(commands, current_operator());
    vk.vkCmdDispatch(commands, count, 1, 1);
    vk.end_label(commands);
    groups.first += count;
    if (is_timing() && groups.first == total) {
      end_timing(start, {current_operator(), pipeline.description, launch.tag_,
                         bytes_touched(launch.accesses_), launch.operations_});
    }
    account(work * count / total);
  }
}

void Recorder::add_to_capture(Recording& capture, const Launch& launch, Pipeline& pipeline,
                              Groups groups) {
  try {
    pipelines.finish(pipeline);
    for (const Access& access : launch.accesses_) capture.touched.push_back(access.range.begin);
    record(launch, pipeline, groups);
  } catch (...) {
    if (groups.was_held || groups.first != 0) capture.lacks_commands = true;
    throw;
  }
}

void Recorder::put_off(const Launch& launch, Pipeline& pipeline, const Groups& groups) {
  batches.promise();
  waiting.push(launch, pipeline, groups, work_of(launch, pipeline.emulates_float64));
}

void Recorder::add_behind_waiting(const Launch& launch, Pipeline& pipeline, const Groups& groups) {
  put_off(launch, pipeline, groups);
  try {
    record_waiting(!runs_ahead_of_compiler);
  } catch (const std::exception&) {
    if (groups.was_held || waiting.empty()) throw;
    if (waiting.newest().groups.first != 0) return;
    waiting.pop_newest();
    throw;
  }
  try {
    if (waiting.empty()) batches.keep_promise();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): enter() tries again.
  }
}

void Recorder::record_waiting(bool all) {
  while (!waiting.empty() && (all || waiting.is_due())) {
    WaitingLaunches::Item& oldest = waiting.oldest();
    const OperatorScope scope(oldest.operator_name);
    build_oldest();
    record(oldest.launch, oldest.pipeline, oldest.groups);
    waiting.pop_oldest();
  }
}

void Recorder::build_oldest() {
  WaitingLaunches::Item& oldest = waiting.oldest();
  try {
    pipelines.finish(oldest.pipeline);
  } catch (const std::exception&) {
    const bool may_pass = Pipelines::is_worth_retrying(oldest.pipeline);
    if (may_pass && ++oldest.failed_builds < kMostFailedBuilds) throw;
    waiting.pop_oldest();
    if (!may_pass) throw;
    raise(ErrorKind::Runtime, current_operator(), ": the driver has had no memory to build this ",
          "operator's kernel in ", kMostFailedBuilds, " attempts, so it will not run. Its ",
          "result, and all that is computed from it, is wrong. Other tensors are intact.");
  }
}

void Recorder::bind(VkCommandBuffer commands, const Pipeline& pipeline) {
  if (std::exchange(bound_, &pipeline) == &pipeline) return;
  context.name_pipeline(context.handle, pipeline.handle.get(), pipeline.description.c_str());
  context.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle.get());
}

void Recorder::barrier(VkCommandBuffer commands, VkPipelineStageFlags stages,
                       VkAccessFlags access) const {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kWrites, access};
  context.vkCmdPipelineBarrier(commands, kStages, stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

}  // namespace hekla::gpu
