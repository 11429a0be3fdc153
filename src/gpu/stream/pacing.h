// How long work takes, and how much of it goes to the device at once. Private to gpu/.
//
// The GPU also draws the desktop, and its driver resets it after a job of two seconds. Some drivers
// cancel work that has been queued for long.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "gpu/stream/batches.h"
#include "gpu/vulkan/context.h"

namespace hekla::gpu {

// Times are in seconds, and estimated from the device's rates. The stream's lock guards all but
// `is_behind` and `wait_for_room`.
class Pacing {
 public:
  static constexpr double kLongestDispatch = 0.1;

  enum class Arithmetic : uint8_t { Plain, Matrices, EmulatedMatrices, Doubles };

  explicit Pacing(const Context& context)
      : rates_(context.rates),
        longest_queue_(context.adapter.capabilities.is_software() ? kLongestSoftwareQueue
                                                                  : kLongestQueue) {}

  [[nodiscard]] double time_of(uint64_t bytes, double operations, Arithmetic arithmetic) const {
    const std::array by_arithmetic{rates_.operations, rates_.matrix_operations,
                                   rates_.operations / kMatrixEmulationCost,
                                   rates_.float64_operations};
    return static_cast<double>(bytes) / rates_.bytes +
           operations / by_arithmetic[static_cast<size_t>(arithmetic)];
  }
  [[nodiscard]] double time_of_copy(uint64_t bytes) const {
    return static_cast<double>(bytes) / std::min(kBusBytes, rates_.bytes / 2);
  }

  // A batch is sent once it has reached this, so it may be longer by one dispatch.
  [[nodiscard]] double longest_batch() const {
    return std::min(kMostBatchBytes / rates_.bytes, kLongestDispatch / 2);
  }
  [[nodiscard]] double longest_queue() const { return longest_queue_; }

  // Counts a recorded command, and says whether its batch should be sent.
  bool fills_batch(double time) {
    batch_time_ += time;
    if (++commands_ < kFirstBatchCommands * std::min(growth_, kMostCommandGrowth) &&
        batch_time_ < longest_batch() * growth_ / kMostGrowth) {
      return false;
    }
    growth_ = std::min(2 * growth_, kMostGrowth);
    return true;
  }
  // Returns its time.
  double end_batch() {
    commands_ = 0;
    return std::exchange(batch_time_, 0);
  }
  // After a wait the device is idle, so batches start small and double. Small batches start the
  // device sooner; large ones cost fewer submissions.
  void expect_idle_device() { growth_ = 1; }

  // The queue is kept in two halves. Once the second is full, the first must finish.
  void note_sent(Ticket ticket, double time) {
    half_time_ += time;
    if (half_time_ < longest_queue_ / 2) return;
    due_ = std::exchange(end_of_half_, ticket);
    half_time_ = 0;
  }
  // Whether the device must catch up before more is sent.
  [[nodiscard]] bool is_behind(const Batches& batches) const { return batches.is_ahead_of(due()); }
  void wait_for_room(Batches& batches) const {
    if (const Ticket ticket = due(); batches.is_ahead_of(ticket)) batches.sleep_until(ticket);
  }

 private:
  [[nodiscard]] Ticket due() const { return due_.load(std::memory_order_relaxed); }

  // Each half may end with a whole batch, so a little under two seconds are queued at most.
  static constexpr double kLongestQueue = 1.5;
  // Programs put their reads under time limits, as YOLOv5's NMS does, and this is their own CPU.
  static constexpr double kLongestSoftwareQueue = 0.02;
  static constexpr double kMatrixEmulationCost = 100;
  static constexpr double kBusBytes = 32e9;
  static constexpr double kMostBatchBytes = 2e9;
  static constexpr int kFirstBatchCommands = 8;
  static constexpr int kMostCommandGrowth = 16;
  static constexpr int kMostGrowth = 128;

  const Rates& rates_;
  double longest_queue_;
  int growth_ = 1;
  int commands_ = 0;
  double batch_time_ = 0;
  double half_time_ = 0;
  Ticket end_of_half_ = 0;
  std::atomic<Ticket> due_ = 0;
};

}  // namespace hekla::gpu
