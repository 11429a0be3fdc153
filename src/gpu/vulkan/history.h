// The operators and callers of a device's recent launches, for the errors that come later. Private
// to gpu/.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>

#include "gpu/support/caller.h"
#include "gpu/support/error.h"

namespace hekla::gpu {

// `note_done` and `unfinished` are safe from any thread. The stream's lock guards the rest.
class History {
 public:
  static constexpr int kLabels = 1 << 16;
  // A captured launch outlives any label of its own, so it carries its graph's: one of the first.
  static constexpr int kGraphLabels = 1 << 12;
  static constexpr const char* kReplay = "a replayed graph";

  // The number by which a launch of the current operator names itself.
  uint32_t next_label(Caller caller) {
    if (++label_ < kGraphLabels) label_ = kGraphLabels;
    operators_[label_] = current_operator();
    callers_[label_] = caller;
    return label_;
  }
  uint16_t next_graph_label() { return ++graphs_ % kGraphLabels; }
  void note_replay(uint16_t graph_label, Caller caller) {
    const OperatorScope scope(kReplay);
    next_label(caller);
    operators_[graph_label] = kReplay;
    callers_[graph_label] = caller;
  }
  [[nodiscard]] int newest_label() const { return label_; }
  [[nodiscard]] const char* operator_of(int label) const { return operators_[label]; }
  [[nodiscard]] Caller caller_of(int label) const { return callers_[label]; }

  // The launches since the last call are in the batch with this ticket.
  void note_batch(uint64_t ticket);
  void note_done(uint64_t ticket) { done_.store(ticket, std::memory_order_relaxed); }

  // The operators of the batches that are not known to be done, or else of the last one, oldest
  // first and separated by commas.
  [[nodiscard]] std::string unfinished() const;

 private:
  // Its labels are those after `before`, up to `last`.
  struct Span {
    uint64_t ticket;
    uint16_t before;
    uint16_t last;
  };

  uint16_t label_ = 0;
  uint16_t graphs_ = 0;
  std::array<const char*, kLabels> operators_{};
  std::array<Caller, kLabels> callers_{};
  std::atomic<uint64_t> done_{0};

  mutable std::mutex mutex_;
  std::array<Span, 256> spans_{};  // A ring, longer than the batches in flight.
  uint64_t span_count_ = 0;
  uint16_t noted_label_ = 0;
};

}  // namespace hekla::gpu
