#include "gpu/stream/batches.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "gpu/support/interruption.h"
#include "gpu/support/rounding.h"

namespace hekla::gpu {
namespace {

// How far the host may run ahead. Each batch holds driver memory.
constexpr size_t kMostBatches = 128;
// Far more than the launches that can wait would fill. With the batches in flight it stays below
// the 2^31 by which a timeline may be ahead.
constexpr Ticket kPromisedBatches = Ticket{1} << 20;
constexpr size_t kParameterBytes = size_t{64} << 10;
constexpr size_t kParameterAlignment = 64;
// Polling wakes sooner than a sleep in the driver, at the price of a busy core.
constexpr std::chrono::milliseconds kPollingTime{2};
// Between sleeps, a wait looks for an interruption and for a loss that another thread has seen.
constexpr uint64_t kSleepNanoseconds = 100'000'000;

VkSubmitInfo submission_of(const Batch& batch) {
  return {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
          .commandBufferCount = 1,
          .pCommandBuffers = &batch.commands};
}

}  // namespace

Batches::Batches(const Context& context) : context_(context) {
  context.vkGetDeviceQueue(context.handle, context.adapter.queue_family, 0, &queue_);
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  timeline_ = context.create<VkSemaphore>(
      context.vkCreateSemaphore,
      VkSemaphoreCreateInfo{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type},
      context.vkDestroySemaphore, "create a semaphore");
}

Batch Batches::create_batch() const {
  Batch batch;
  batch.pool = context_.create<VkCommandPool>(
      context_.vkCreateCommandPool,
      VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                              .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                              .queueFamilyIndex = context_.adapter.queue_family},
      context_.vkDestroyCommandPool, "create a command pool");
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = batch.pool.get(),
                                         .commandBufferCount = 1};
  context_.check(context_.vkAllocateCommandBuffers(context_.handle, &info, &batch.commands),
                 "allocate a command buffer");
  return batch;
}

// A failure at any step leaves the batches as they were.
VkCommandBuffer Batches::begin() {
  context_.refuse_if_lost();
  if (capture_ != nullptr) {
    Batch batch = create_batch();
    start(batch, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
    return capture_->batches.emplace_back(std::move(batch)).commands;
  }
  resend();
  if (batches_.size() >= kMostBatches) {
    const Uninterrupted under_the_streams_lock;
    wait_submitted(batches_.front().ticket);
  }
  if (!batches_.empty() && is_done(batches_.front().ticket)) {
    context_.check(context_.vkResetCommandPool(context_.handle, batches_.front().pool.get(), 0),
                   "reset a command pool");
  } else {
    batches_.push_front(create_batch());
  }
  start(batches_.front(), VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
  Batch& batch = batches_.emplace_back(std::move(batches_.front()));
  batches_.pop_front();
  batch.ticket = has_promise_ ? submitted_ + 1 : ++latest_;
  return batch.commands;
}

void Batches::start(Batch& batch, VkCommandBufferUsageFlags usage) {
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = usage};
  context_.check(context_.vkBeginCommandBuffer(batch.commands, &info), "begin a command buffer");
  batch.parameter_bytes = 0;
  is_recording_ = true;
}

bool Batches::has_room_for_parameters(size_t bytes) {
  return !is_recording_ || current().parameter_bytes + bytes <= kParameterBytes;
}

uint64_t Batches::store_parameters(std::span<const std::byte> parameters) {
  commands();
  Batch& batch = current();
  if (!batch.parameters) {
    batch.parameters = context_.create_buffer(kParameterBytes, MemoryKind::Parameters);
  }
  const size_t offset = batch.parameter_bytes;
  std::memcpy(batch.parameters->mapped + offset, parameters.data(), parameters.size());
  batch.parameter_bytes += round_up(parameters.size(), kParameterAlignment);
  return batch.parameters->vulkan_address + offset;
}

void Batches::submit(double time) {
  current().time = time;
  is_recording_ = false;
  const VkResult result = context_.vkEndCommandBuffer(current().commands);
  if (capture_ != nullptr) {
    if (result < VK_SUCCESS) capture_->lacks_commands = true;
    return;
  }
  context_.history.note_batch(batches_.back().ticket);
  // The commands are gone, though their operators have returned.
  if (result < VK_SUCCESS) context_.lose(result);
  has_unsent_ = send_newest() < VK_SUCCESS;
}

void Batches::resend() {
  if (!has_unsent_) return;
  context_.check(send_newest(), "submit work");
  has_unsent_ = false;
}

VkResult Batches::send_newest() {
  VkSubmitInfo info = submission_of(batches_.back());
  return send({&info, 1}, batches_.back().ticket);
}

// Each batch is a job of its own to a driver's watchdog, though they go in one call.
void Batches::replay(std::span<const Batch> batches) {
  replayed_.clear();
  for (const Batch& batch : batches) replayed_.push_back(submission_of(batch));
  context_.history.note_batch(latest_ + 1);
  context_.check(send(replayed_, latest_ + 1), "submit work");
  ++latest_;
}

VkResult Batches::send(std::span<VkSubmitInfo> infos, Ticket ticket) {
  context_.refuse_if_lost();
  VkSemaphore timeline = timeline_.get();
  const VkTimelineSemaphoreSubmitInfo value{
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &ticket};
  infos.back().pNext = &value;
  infos.back().signalSemaphoreCount = 1;
  infos.back().pSignalSemaphores = &timeline;
  const std::scoped_lock lock(context_.queue_mutex);
  const VkResult result = context_.vkQueueSubmit(queue_, static_cast<uint32_t>(infos.size()),
                                                 infos.data(), VK_NULL_HANDLE);
  if (is_out_of_memory(result)) return result;
  if (result < VK_SUCCESS) context_.lose(result);
  submitted_ = ticket;
  return result;
}

void Batches::promise() {
  if (!std::exchange(has_promise_, true)) latest_ += kPromisedBatches;
}

void Batches::keep_promise() {
  if (!has_promise_) return;
  commands();
  batches_.back().ticket = latest_;
  has_promise_ = false;
}

bool Batches::is_done(Ticket ticket) {
  if (ticket <= done_) return true;
  context_.refuse_if_lost();
  if (ticket > submitted_) return false;
  Ticket reached = 0;
  const auto query = [&] {
    return context_.vkGetSemaphoreCounterValue(context_.handle, timeline_.get(), &reached);
  };
  VkResult result = query();
  // Destructors wait too, and can do nothing about an exception.
  if (is_out_of_memory(result)) result = query();
  context_.check(result, "query the device");
  // Some drivers signal the largest value once the device is lost. A replay that has just been
  // sent is one ahead.
  if (reached > latest_ + 1) context_.lose(VK_ERROR_DEVICE_LOST);
  note_done(reached);
  return ticket <= reached;
}

void Batches::wait_submitted(Ticket ticket) {
  if (is_done(ticket)) return;
  // A software driver needs the core that polling would take.
  if (!context_.adapter.capabilities.is_software()) {
    const auto deadline = std::chrono::steady_clock::now() + kPollingTime;
    while (std::chrono::steady_clock::now() < deadline) {
      if (is_done(ticket)) return;
    }
  }
  while (!is_done(ticket)) {
    if (is_out_of_memory(sleep_briefly(ticket))) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
}

void Batches::sleep_until(Ticket ticket) {
  while (sleep_briefly(ticket) == VK_TIMEOUT) context_.refuse_if_lost();
  paced_ = ticket;
}

VkResult Batches::sleep_briefly(Ticket ticket) const {
  VkSemaphore timeline = timeline_.get();
  const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &timeline,
                                 .pValues = &ticket};
  const VkResult result = context_.vkWaitSemaphores(context_.handle, &info, kSleepNanoseconds);
  if (!is_out_of_memory(result)) context_.check(result, "finish its work");
  if (result != VK_SUCCESS) check_for_interruption();
  return result;
}

void Batches::note_done(Ticket ticket) {
  Ticket known = done_;
  while (known < ticket && !done_.compare_exchange_weak(known, ticket)) {
  }
  context_.history.note_done(std::max(known, ticket));
}

}  // namespace hekla::gpu
