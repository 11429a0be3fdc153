#include "gpu/batches.h"

#include <chrono>
#include <cstring>
#include <utility>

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
constexpr std::chrono::milliseconds kPollingTime{20};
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
  check(context_.vkAllocateCommandBuffers(context_.handle, &info, &batch.commands),
        "allocate a command buffer");
  return batch;
}

VkCommandBuffer Batches::begin() {
  check(failure_, "run earlier work");
  if (capture_ != nullptr) {
    start(capture_->batches.emplace_back(create_batch()),
          VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
    return current().commands;
  }
  if (batches_.size() >= kMostBatches) wait_submitted(batches_.front().ticket);
  if (!batches_.empty() && is_done(batches_.front().ticket)) {
    check(context_.vkResetCommandPool(context_.handle, batches_.front().pool.get(), 0),
          "reset a command pool");
    batches_.push_back(std::move(batches_.front()));
    batches_.pop_front();
  } else {
    batches_.push_back(create_batch());
  }
  Batch& batch = batches_.back();
  start(batch, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
  batch.ticket = has_promise_ ? submitted_ + 1 : ++latest_;
  return batch.commands;
}

void Batches::start(Batch& batch, VkCommandBufferUsageFlags usage) {
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = usage};
  check(context_.vkBeginCommandBuffer(batch.commands, &info), "begin a command buffer");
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
  batch.parameter_bytes +=
      (parameters.size() + kParameterAlignment - 1) & ~(kParameterAlignment - 1);
  return batch.parameters->vulkan_address + offset;
}

void Batches::submit() {
  const Batch& batch = current();
  is_recording_ = false;
  const VkResult result = context_.vkEndCommandBuffer(batch.commands);
  if (result < VK_SUCCESS) failure_ = result;
  check(result, "submit work");
  if (capture_ != nullptr) return;
  VkSubmitInfo info = submission_of(batch);
  send({&info, 1}, batch.ticket);
}

// Each batch is a job of its own to a driver's watchdog, though they go in one call.
void Batches::replay(const Recording& recording) {
  check(failure_, "run earlier work");
  if (recording.batches.empty()) return;
  replayed_.clear();
  for (const Batch& batch : recording.batches) replayed_.push_back(submission_of(batch));
  send(replayed_, ++latest_);
}

void Batches::send(std::span<VkSubmitInfo> infos, Ticket ticket) {
  VkSemaphore timeline = timeline_.get();
  const VkTimelineSemaphoreSubmitInfo value{
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &ticket};
  infos.back().pNext = &value;
  infos.back().signalSemaphoreCount = 1;
  infos.back().pSignalSemaphores = &timeline;
  const VkResult result = context_.vkQueueSubmit(queue_, static_cast<uint32_t>(infos.size()),
                                                 infos.data(), VK_NULL_HANDLE);
  if (result < VK_SUCCESS) failure_ = result;
  submitted_ = ticket;
  check(result, "submit work");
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
  check(failure_, "run earlier work");
  if (ticket > submitted_) return false;
  Ticket reached = 0;
  check(context_.vkGetSemaphoreCounterValue(context_.handle, timeline_.get(), &reached),
        "query the device");
  // Some drivers signal the largest value once the device is lost.
  if (reached > latest_) raise_failure(failure_ = VK_ERROR_DEVICE_LOST, "finish its work");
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
  VkSemaphore timeline = timeline_.get();
  const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &timeline,
                                 .pValues = &ticket};
  while (!is_done(ticket)) {
    check(context_.vkWaitSemaphores(context_.handle, &info, kSleepNanoseconds), "finish its work");
  }
}

void Batches::note_done(Ticket ticket) {
  Ticket known = done_;
  while (known < ticket && !done_.compare_exchange_weak(known, ticket)) {
  }
}

}  // namespace hekla::gpu
