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
  std::array<std::byte, Dispatch::kMostPushedBytes> parameters;
};

uint64_t bytes_touched(std::span<const Access> accesses) {
  uint64_t bytes = 0;
  for (const Access& access : accesses) bytes += access.range.end - access.range.begin;
  return bytes;
}

}  // namespace

Recorder::Recorder(const Context& context, VkPipelineLayout layout, Batches& batches,
                   Pacing& pacing, Profile& profile, Faults& faults)
    : context_(context),
      layout_(layout),
      batches_(batches),
      pacing_(pacing),
      profile_(profile),
      faults_(faults) {}

void Recorder::order(std::span<const Access> accesses) {
  if (hazards_.admit(accesses) || always_waits_ || profile_.is_on()) owes_barrier_ = true;
}

VkCommandBuffer Recorder::ordered_commands(bool within_run) {
  VkCommandBuffer commands = batches_.commands();
  // A run begins with a barrier, since none of its dispatches will have one.
  if (within_run ? !is_in_run_ : owes_barrier_) {
    barrier(commands, kStages, kReads | kWrites);
    owes_barrier_ = false;
  }
  is_in_run_ = within_run;
  return commands;
}

void Recorder::note_writes(std::span<const Access> accesses) {
  if (!context_.adapter.heaps.is_unified || batches_.capture() != nullptr) return;
  for (const Access& access : accesses) {
    if (access.writes) recent_writes_.add(access.range, batches_.latest(), batches_.done());
  }
}

void Recorder::account(double time) {
  if (pacing_.fills_batch(time)) try_submit();
}

void Recorder::wait_for_room() {
  const Uninterrupted under_the_lock;
  pacing_.wait_for_room(batches_);
}

void Recorder::copy(const Location& to, const Range& written, const Location& from,
                    const Range& read) {
  const VkBufferCopy region{from.offset, to.offset, read.end - read.begin};
  const std::array accesses{Access{written, true}, Access{read, false}};
  order(accesses);
  ordered_commands(false);
  const uint32_t start = start_timing();
  context_.vkCmdCopyBuffer(batches_.commands(), from.buffer->handle.get(), to.buffer->handle.get(),
                           1, &region);
  if (profile_.is_on())
    end_timing(start, {current_operator(), KernelTime::kCopy, launch_tag(), region.size});
  note_writes(accesses);
  account(pacing_.time_of_copy(region.size));
}

Ticket Recorder::replay(const Recording& recording) {
  if (is_closed_) return batches_.latest();
  const uint32_t start = start_timing();
  submit();
  faults_.collect(batches_);
  context_.history.note_replay(recording.label, current_caller());
  order_after_everything();
  for (std::span rest(recording.batches); !rest.empty();) {
    double time = 0;
    size_t count = 0;
    while (count < rest.size() && time < Pacing::kLongestDispatch) time += rest[count++].time;
    wait_for_room();
    batches_.replay(rest.first(count));
    note_writes(std::array{Access{Range::everything(), true}});
    pacing_.note_sent(batches_.submitted(), time);
    rest = rest.subspan(count);
  }
  const Ticket ticket = batches_.latest();
  try {
    if (profile_.is_on()) end_timing(start, {"graph", KernelTime::kReplay, launch_tag()});
  } catch (const std::exception&) {
    // The graph runs, and its owner needs the ticket. Only the profile goes without it.
    profile_.timestamps().release(start);
  }
  return ticket;
}

uint32_t Recorder::record_timestamp() {
  is_in_run_ = false;
  return profile_.timestamps().record(batches_.commands());
}

void Recorder::try_submit() {
  if (!batches_.is_recording() || is_closed_) return;
  wait_for_room();
  // Downloads and faults must be visible to the host once the batch has finished.
  barrier(batches_.commands(), VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  bound_ = nullptr;
  is_in_run_ = false;
  const double time = pacing_.end_batch();
  batches_.submit(time);
  if (batches_.capture() != nullptr) return;
  pacing_.note_sent(batches_.submitted(), time);
  faults_.collect(batches_);
}

void Recorder::submit() {
  try_submit();
  if (!is_closed_) batches_.resend();
}

uint32_t Recorder::start_timing() {
  if (!profile_.is_on()) return 0;
  profile_.timestamps().reserve(2);
  return record_timestamp();
}

void Recorder::end_timing(uint32_t start, KernelTime command) {
  profile_.add(std::move(command), start, record_timestamp());
}

double Recorder::time_of(const Dispatch& dispatch, const Pipeline* pipeline) const {
  using enum Pacing::Arithmetic;
  const bool is_known = pipeline != nullptr && pipeline->is_ready;
  Pacing::Arithmetic arithmetic = is_known && pipeline->has_doubles ? Doubles : Plain;
  if (dispatch.is_on_matrix_units)
    arithmetic = is_known && pipeline->is_portable ? EmulatedMatrices : Matrices;
  return pacing_.time_of(bytes_touched(dispatch.accesses), dispatch.operations, arithmetic);
}

bool Recorder::dispatch(const Dispatch& dispatch, const Pipeline& pipeline, Progress& progress,
                        bool may_pause) {
  const Context& vk = context_;
  const Capabilities& device = *dispatch.variant.device;

  const uint32_t total = dispatch.groups;
  const double time = time_of(dispatch, &pipeline);
  const double pieces = std::max(std::ceil(time / Pacing::kLongestDispatch), 1.0);
  const uint32_t step =
      std::min(device.max_groups, static_cast<uint32_t>(std::ceil(total / pieces)));
  longest_dispatch_ = std::max(longest_dispatch_, time * step / total);

  const std::span parameters(dispatch.parameters.data(), dispatch.parameters.size());
  const bool is_pushed =
      Dispatch::kHeaderBytes + parameters.size() <= vk.adapter.push_constant_bytes;
  PushConstants constants;
  if (is_pushed) std::ranges::copy(parameters, constants.parameters.begin());
  // The kernel's block is padded to its 8-byte alignment.
  const size_t pushed = Dispatch::kHeaderBytes + (is_pushed ? (parameters.size() + 7) & ~7U : 8);

  constants.label = batches_.capture() != nullptr ? batches_.capture()->label
                                                  : vk.history.next_label(dispatch.caller);
  constants.fault_address = faults_.address();
  order(dispatch.accesses);
  if (profile_.is_on()) ordered_commands(false);
  const uint32_t start = start_timing();
  for (const uint32_t resumed_at = progress.next_group; progress.next_group < total;) {
    // The wait is then outside the lock, where Ctrl-C can end it.
    if (may_pause && progress.next_group > resumed_at && !profile_.is_on() &&
        pacing_.is_behind(batches_)) {
      return false;
    }
    if (!is_pushed) {
      if (!batches_.has_room_for_parameters(parameters.size())) submit();
      if (is_closed_) return true;
      const uint64_t address = batches_.store_parameters(parameters);
      std::memcpy(constants.parameters.data(), &address, sizeof address);
    }
    const uint32_t count = std::min(step, total - progress.next_group);
    VkCommandBuffer commands = ordered_commands(device.orders_dispatches);
    bind(commands, pipeline);
    constants.first_group = progress.next_group;
    vk.vkCmdPushConstants(commands, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                          static_cast<uint32_t>(pushed), &constants);
    vk.begin_label(commands, dispatch.operator_name);
    vk.vkCmdDispatch(commands, count, 1, 1);
    vk.end_label(commands);
    progress.next_group += count;
    if (profile_.is_on() && progress.next_group == total) {
      end_timing(start, {dispatch.operator_name, pipeline.description, dispatch.tag,
                         bytes_touched(dispatch.accesses), dispatch.operations});
    }
    note_writes(dispatch.accesses);
    account(time * count / total);
  }
  return true;
}

void Recorder::bind(VkCommandBuffer commands, const Pipeline& pipeline) {
  if (std::exchange(bound_, &pipeline) == &pipeline) return;
  context_.name_pipeline(context_.handle, pipeline.handle.get(), pipeline.description.c_str());
  context_.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle.get());
}

void Recorder::barrier(VkCommandBuffer commands, VkPipelineStageFlags stages,
                       VkAccessFlags access) const {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kWrites, access};
  context_.vkCmdPipelineBarrier(commands, kStages, stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

}  // namespace hekla::gpu
