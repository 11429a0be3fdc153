#include "gpu/stream/recorder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <exception>
#include <utility>

#include "gpu/support/error.h"
#include "gpu/support/interruption.h"

namespace hekla::gpu {
namespace {

constexpr VkPipelineStageFlags kStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags kReads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

// The push constants of gpu/compiler/parameters.glsl.
struct PushConstants {
  uint32_t first_group;
  uint32_t label;
  uint64_t fault_address;
  std::array<std::byte, Launch::kMostPushedBytes> parameters;
};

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
      pacing(context),
      waiting(pipelines.thread_count(),
              std::min(pacing.longest_queue(), Pacing::kLongestDispatch)) {}

std::unique_lock<std::mutex> Recorder::enter_for_launch() {
  std::unique_lock lock(mutex);
  add_held();
  return lock;
}

std::unique_lock<std::mutex> Recorder::enter() {
  std::unique_lock lock = enter_for_launch();
  record_waiting(/*all=*/true, /*may_pause=*/false);
  batches.keep_promise();
  return lock;
}

void Recorder::add(const Launch& launch, Groups groups) {
  Pipeline& pipeline = pipelines.request(launch.variant_);
  if (Recording* capture = batches.capture()) {
    add_to_capture(*capture, launch, pipeline, groups);
  } else if (waiting.empty() && pipeline.is_ready) {
    try {
      record(launch, pipeline, groups, /*may_pause=*/true);
    } catch (const std::exception&) {
      context.refuse_if_lost();
      if (!groups.was_held && groups.first == 0) throw;
    }
    if (groups.first < groups.count && !is_closed) put_off(launch, pipeline, groups);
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

void Recorder::resume() {
  const std::scoped_lock lock(mutex);
  is_paused = false;
  try {
    record_waiting(!runs_ahead_of_compiler, /*may_pause=*/true);
    if (waiting.empty()) batches.keep_promise();
  } catch (const std::exception&) {
    // The launch has begun, so it stays queued, and enter() tries again.
    context.refuse_if_lost();
  }
}

bool Recorder::is_too_long_to_hold(const Launch& launch) const {
  // It must stay one dispatch, in the batch that latest() names now. Long work should also start
  // at once, as the program may be counting on the overlap.
  return time_of(launch) >
         (expects_follower ? Pacing::kLongestDispatch : pacing.longest_batch()) / 2;
}

void Recorder::order(std::span<const Access> accesses) {
  if (hazards.admit(accesses) || always_waits || is_timing()) owes_barrier_ = true;
}

VkCommandBuffer Recorder::ordered_commands(bool within_run) {
  VkCommandBuffer commands = batches.commands();
  // A run begins with a barrier, since none of its dispatches will have one.
  if (within_run ? !is_in_run_ : owes_barrier_) {
    barrier(commands, kStages, kReads | kWrites);
    owes_barrier_ = false;
  }
  is_in_run_ = within_run;
  return commands;
}

void Recorder::note_writes(std::span<const Access> accesses) {
  if (!context.adapter.heaps.is_unified || is_capturing) return;
  for (const Access& access : accesses) {
    if (access.writes) recent_writes.add(access.range, batches.latest(), batches.done());
  }
}

void Recorder::account(double time) {
  if (pacing.fills_batch(time)) try_submit();
}

void Recorder::wait_for_room() {
  const Uninterrupted under_the_lock;
  keep_pace();
}

void Recorder::copy(const Location& to, const Range& written, const Location& from,
                    const Range& read) {
  const VkBufferCopy region{from.offset, to.offset, read.end - read.begin};
  const std::array accesses{Access{written, true}, Access{read, false}};
  order(accesses);
  ordered_commands(false);
  const uint32_t start = start_timing();
  context.vkCmdCopyBuffer(batches.commands(), from.buffer->handle.get(), to.buffer->handle.get(), 1,
                          &region);
  if (is_timing())
    end_timing(start, {current_operator(), KernelTime::kCopy, launch_tag(), region.size});
  note_writes(accesses);
  account(pacing.time_of_copy(region.size));
}

void Recorder::replay(const Recording& recording) {
  hazards.assume_everything();
  for (std::span rest(recording.batches); !rest.empty();) {
    double time = 0;
    size_t count = 0;
    while (count < rest.size() && time < Pacing::kLongestDispatch) time += rest[count++].time;
    wait_for_room();
    batches.replay(rest.first(count));
    note_writes(std::array{Access{Range::everything(), true}});
    pacing.note_sent(batches.submitted(), time);
    rest = rest.subspan(count);
  }
}

uint32_t Recorder::record_timestamp() {
  is_in_run_ = false;
  return timestamps.record(batches.commands());
}

void Recorder::try_submit() {
  if (!batches.is_recording() || is_closed) return;
  wait_for_room();
  // Downloads and faults must be visible to the host once the batch has finished.
  barrier(batches.commands(), VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  bound_ = nullptr;
  is_in_run_ = false;
  const double time = pacing.end_batch();
  batches.submit(time);
  if (is_capturing) return;
  pacing.note_sent(batches.submitted(), time);
  faults.collect(batches);
}

void Recorder::submit() {
  try_submit();
  if (!is_closed) batches.resend();
}

uint32_t Recorder::start_timing() {
  if (!is_timing()) return 0;
  timestamps.reserve(2);
  return record_timestamp();
}

void Recorder::end_timing(uint32_t start, KernelTime command) {
  profile.add(std::move(command), start, record_timestamp());
}

double Recorder::time_of(const Launch& launch, const Pipeline* pipeline) const {
  using enum Pacing::Arithmetic;
  const bool is_known = pipeline != nullptr && pipeline->is_ready;
  Pacing::Arithmetic arithmetic = is_known && pipeline->has_doubles ? Doubles : Plain;
  if (launch.is_on_matrix_units_)
    arithmetic = is_known && pipeline->is_portable ? EmulatedMatrices : Matrices;
  return pacing.time_of(bytes_touched(launch.accesses_), launch.operations_, arithmetic);
}

void Recorder::record(const Launch& launch, const Pipeline& pipeline, Groups& groups,
                      bool may_pause) {
  const Context& vk = context;
  const Capabilities& device = *launch.variant_.device;

  const uint32_t total = groups.count;
  const double time = time_of(launch, &pipeline);
  const double pieces =
      groups.was_held ? 1 : std::max(std::ceil(time / Pacing::kLongestDispatch), 1.0);
  const uint32_t step =
      std::min(device.max_groups, static_cast<uint32_t>(std::ceil(total / pieces)));
  longest_dispatch = std::max(longest_dispatch, time * step / total);

  const std::span parameters(launch.parameters_.data(), launch.size_);
  const bool is_pushed = Launch::kHeaderBytes + parameters.size() <= vk.adapter.push_constant_bytes;
  PushConstants constants;
  if (is_pushed) std::ranges::copy(parameters, constants.parameters.begin());
  // The kernel's block is padded to its 8-byte alignment.
  const size_t pushed = Launch::kHeaderBytes + (is_pushed ? (parameters.size() + 7) & ~7U : 8);

  constants.label = is_capturing ? batches.capture()->label : vk.history.next_label(launch.caller_);
  constants.fault_address = faults.address();
  order(launch.accesses_);
  if (is_timing()) ordered_commands(false);
  const uint32_t start = start_timing();
  for (const uint32_t resumed_at = groups.first; groups.first < total;) {
    // The wait is then outside the lock, where Ctrl-C can end it.
    if (may_pause && groups.first > resumed_at && !is_timing() &&
        batches.is_ahead_of(pacing.due())) {
      is_paused = true;
      return;
    }
    if (!is_pushed) {
      if (!batches.has_room_for_parameters(parameters.size())) submit();
      if (is_closed) return;
      const uint64_t address = batches.store_parameters(parameters);
      std::memcpy(constants.parameters.data(), &address, sizeof address);
    }
    const uint32_t count = std::min(step, total - groups.first);
    VkCommandBuffer commands = ordered_commands(device.orders_dispatches);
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
    note_writes(launch.accesses_);
    account(time * count / total);
  }
}

void Recorder::add_to_capture(Recording& capture, const Launch& launch, Pipeline& pipeline,
                              Groups groups) {
  try {
    pipelines.finish(pipeline);
    for (const Access& access : launch.accesses_) capture.touched.push_back(access.range.begin);
    record(launch, pipeline, groups, /*may_pause=*/false);
  } catch (...) {
    if (groups.was_held || groups.first != 0) capture.lacks_commands = true;
    throw;
  }
}

void Recorder::put_off(const Launch& launch, Pipeline& pipeline, const Groups& groups) {
  batches.promise();
  waiting.push(launch, pipeline, groups, time_of(launch, &pipeline));
}

void Recorder::add_behind_waiting(const Launch& launch, Pipeline& pipeline, const Groups& groups) {
  put_off(launch, pipeline, groups);
  try {
    record_waiting(!runs_ahead_of_compiler, /*may_pause=*/true);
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

void Recorder::record_waiting(bool all, bool may_pause) {
  while (!waiting.empty() && (all || waiting.is_due())) {
    WaitingLaunches::Item& oldest = waiting.oldest();
    const OperatorScope scope(oldest.operator_name);
    build_oldest();
    record(oldest.launch, oldest.pipeline, oldest.groups, may_pause);
    if (oldest.groups.first < oldest.groups.count && !is_closed) return;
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
