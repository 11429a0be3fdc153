// Command buffers on their way through a device's queue. Private to gpu/.
#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "gpu/stream/ticket.h"
#include "gpu/vulkan/context.h"

namespace hekla::gpu {

struct Batch {
  Owned<VkCommandPool> pool;
  VkCommandBuffer commands = VK_NULL_HANDLE;
  std::unique_ptr<Buffer> parameters;
  size_t parameter_bytes = 0;
  Ticket ticket = 0;
  double time = 0;  // Estimated, in seconds.
};

// Commands that can be submitted again and again.
struct Recording {
  std::vector<Batch> batches;
  std::vector<Address> touched;  // One in each range of memory that the commands use.
  bool lacks_commands = false;   // Some could not be recorded.
  uint16_t label = 0;
};

// Each batch signals its ticket on one timeline. The stream's lock guards the members that change
// batches; those that ask or wait need none.
class Batches {
 public:
  explicit Batches(const Context& context);

  // The batch being recorded, which this begins if there is none.
  VkCommandBuffer commands() { return is_recording_ ? current().commands : begin(); }
  [[nodiscard]] bool is_recording() const { return is_recording_; }

  bool has_room_for_parameters(size_t bytes);
  // Copies parameters to memory that lives as long as the batch, and returns their address.
  uint64_t store_parameters(std::span<const std::byte> parameters);

  // Ends the batch and sends it. If the driver lacks the memory for that, the batch is kept, and no
  // other can begin until `resend` has succeeded.
  void submit(double time);
  void resend();

  // Between these, latest() names a batch that comes after all those that are begun meanwhile.
  void promise();
  void keep_promise();

  // Until this is called with null, batches are kept in `recording` in place of being submitted.
  // Neither this nor `replay` may be called while a batch is being recorded.
  void capture_into(Recording* recording) { capture_ = recording; }
  [[nodiscard]] Recording* capture() const { return capture_; }
  void replay(std::span<const Batch> batches);

  [[nodiscard]] Ticket latest() const { return latest_; }
  [[nodiscard]] Ticket submitted() const { return submitted_; }
  // As far as any wait or query has seen.
  [[nodiscard]] Ticket done() const { return done_; }
  bool is_done(Ticket ticket);
  // See gpu/support/interruption.h.
  void wait_submitted(Ticket ticket);
  // For a host that is only keeping pace, and will read nothing. The driver's lack of memory ends
  // this wait, and raises nothing.
  [[nodiscard]] bool is_ahead_of(Ticket ticket) const { return ticket > done_ && ticket > paced_; }
  void sleep_until(Ticket ticket);

 private:
  Batch& current() { return capture_ != nullptr ? capture_->batches.back() : batches_.back(); }
  void start(Batch& batch, VkCommandBufferUsageFlags usage);
  // The last of `infos` is made to signal `ticket`. An error is returned only for a lack of memory,
  // which leaves the queue as it was.
  [[nodiscard]] VkResult send(std::span<VkSubmitInfo> infos, Ticket ticket);
  [[nodiscard]] VkResult send_newest();
  VkCommandBuffer begin();
  [[nodiscard]] Batch create_batch() const;
  [[nodiscard]] VkResult sleep_briefly(Ticket ticket) const;
  void note_done(Ticket ticket);

  const Context& context_;
  VkQueue queue_ = VK_NULL_HANDLE;
  Owned<VkSemaphore> timeline_;
  std::deque<Batch> batches_;  // Oldest first.
  std::vector<VkSubmitInfo> replayed_;
  Recording* capture_ = nullptr;
  bool is_recording_ = false;
  bool has_unsent_ = false;
  bool has_promise_ = false;
  std::atomic<Ticket> latest_{0};
  std::atomic<Ticket> submitted_{0};
  std::atomic<Ticket> done_{0};
  std::atomic<Ticket> paced_{0};
};

}  // namespace hekla::gpu
