// Blocking communication of host memory between the ranks of a group, through Gloo.
#pragma once

#include <atomic>
#include <chrono>
#include <climits>
#include <functional>
#include <string>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <vector>

namespace hekla::aten::distributed {

using Timeout = std::chrono::milliseconds;

// What one rank says about a collective before any data moves. Gloo itself aborts the process, or
// returns garbage, when ranks disagree on a size.
struct Intent {
  std::string call;      // The same on every rank.
  uint64_t balance = 0;  // Sums to zero over the ranks; see `parcel_hash`.
  bool has_failed = false;
};

// A sender adds this to its balance, and the receiver subtracts it.
uint64_t parcel_hash(int sender, int receiver, at::TensorList tensors);

// One thread at a time makes the collective calls, in the same order on each rank. Any threads may
// send and receive, one for each peer and tag. A negative timeout means the group's.
class Transport {
 public:
  static constexpr int kAnySource = -1;
  static constexpr int kLargestTag = INT_MAX / 2 - 1;

  Transport(c10::intrusive_ptr<c10d::Backend> gloo, Timeout timeout);

  [[nodiscard]] c10d::Backend& gloo() const { return *gloo_; }
  void set_timeout(Timeout timeout);

  // Raises on every rank, or on none, and leaves the group usable. It is also a barrier.
  void agree(const Intent& intent, Timeout timeout);

  // Both lists hold bytes for each rank. Empty ones, and this rank's own, do not travel.
  void exchange(const std::vector<at::Tensor>& sent, const std::vector<at::Tensor>& received,
                Timeout timeout);
  void broadcast(const at::Tensor& bytes, int root, Timeout timeout);
  void all_reduce(const at::Tensor& terms, c10d::ReduceOp::RedOpType op, Timeout timeout);
  void reduce(const at::Tensor& terms, c10d::ReduceOp::RedOpType op, int root, Timeout timeout);
  void monitored_barrier(const c10d::BarrierOptions& options, bool waits_for_all);

  // `dtype` is what the bytes hold. Receiving raises unless that and their count are as sent, and
  // returns the sender's rank.
  void send(const at::Tensor& bytes, at::ScalarType dtype, int peer, int tag);
  int receive(const at::Tensor& bytes, at::ScalarType dtype, int peer, int tag);

 private:
  [[nodiscard]] Timeout resolve(Timeout timeout) const;
  void collectively(const std::function<void()>& communicate);

  c10::intrusive_ptr<c10d::Backend> gloo_;
  std::atomic<Timeout> timeout_;
  // After a failure the ranks are out of step, so every later collective fails with it.
  std::string failure_;
  // A failure leaves them here, because a live peer may still be writing to their memory.
  std::vector<c10::intrusive_ptr<c10d::Work>> posted_;
};

}  // namespace hekla::aten::distributed
