#include "gpu/stream/timestamps.h"

#include "gpu/support/error.h"

namespace hekla::gpu {
namespace {

constexpr uint32_t kSlotsPerPool = 1024;

}  // namespace

void Timestamps::reserve(size_t count) {
  if (context_.adapter.capabilities.timestamp_nanoseconds == 0) {
    raise(ErrorKind::NotImplemented, context_.title(),
          " has no timestamps. Synchronise, and use the host's clock.");
  }
  if (free_slots_.size() < count) {
    const auto first = static_cast<uint32_t>(pools_.size()) * kSlotsPerPool;
    pools_.push_back(context_.create<VkQueryPool>(
        context_.vkCreateQueryPool,
        VkQueryPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                              .queryType = VK_QUERY_TYPE_TIMESTAMP,
                              .queryCount = kSlotsPerPool},
        context_.vkDestroyQueryPool, "create a query pool"));
    for (uint32_t slot = 0; slot < kSlotsPerPool; ++slot) free_slots_.push_back(first + slot);
  }
}

uint32_t Timestamps::record(VkCommandBuffer commands) {
  reserve(1);
  const uint32_t slot = free_slots_.back();
  free_slots_.pop_back();
  VkQueryPool pool = pools_[slot / kSlotsPerPool].get();
  context_.vkCmdResetQueryPool(commands, pool, slot % kSlotsPerPool, 1);
  context_.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool,
                               slot % kSlotsPerPool);
  return slot;
}

uint64_t Timestamps::read(uint32_t slot) const {
  uint64_t ticks = 0;
  context_.check(
      context_.vkGetQueryPoolResults(context_.handle, pools_[slot / kSlotsPerPool].get(),
                                     slot % kSlotsPerPool, 1, sizeof ticks, &ticks, sizeof ticks,
                                     VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
      "read a timestamp");
  return ticks;
}

double Timestamps::milliseconds_between(uint32_t first, uint32_t second) const {
  const auto ticks = static_cast<int64_t>(read(second) - read(first));
  return static_cast<double>(ticks) * context_.adapter.capabilities.timestamp_nanoseconds * 1e-6;
}

}  // namespace hekla::gpu
