#include "aten/distributed/transport.h"

#include <array>
#include <cstring>
#include <utility>

#include "aten/distributed/job_queues.h"

namespace hekla::aten::distributed {
namespace {

constexpr int kCollectiveTag = 0;
int header_tag(int tag) { return 2 * tag + 1; }
int payload_tag(int tag) { return 2 * tag + 2; }

struct PackedIntent {
  std::array<char, 240> call;
  uint64_t balance;
  uint64_t has_failed;
};

struct Header {
  int64_t bytes;
  int64_t dtype;

  bool operator==(const Header&) const = default;
};

template <typename Record>
at::Tensor bytes_of(const Record& record) {
  at::Tensor bytes = at::empty({sizeof record}, at::kByte);
  std::memcpy(bytes.data_ptr(), &record, sizeof record);
  return bytes;
}

template <typename Record>
Record record_in(const at::Tensor& bytes) {
  Record record;
  std::memcpy(&record, bytes.const_data_ptr(), sizeof record);
  return record;
}

std::string describe(const Header& header) {
  const auto dtype = static_cast<at::ScalarType>(header.dtype);
  return c10::str(header.bytes / at::elementSize(dtype), " ", dtype);
}

// SplitMix64's finaliser, which is the same on every machine, unlike std::hash.
uint64_t mix(uint64_t state, uint64_t value) {
  uint64_t bits = state + value + 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// Returns the message of a failure, or nothing.
std::string attempt(const std::function<void()>& communicate) {
  try {
    wait_for_peers(communicate);
    return {};
  } catch (const std::exception& error) {
    return c10::str("Another rank has ended, or has not answered within the timeout. Gloo says: ",
                    error.what());
  }
}

void raise_if_any(const std::string& failure) {
  TORCH_CHECK_WITH(DistBackendError, failure.empty(), failure);
}

}  // namespace

uint64_t parcel_hash(int sender, int receiver, at::TensorList tensors) {
  const uint64_t start = mix(mix(0, sender), receiver);
  uint64_t hash = start;
  for (const at::Tensor& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    hash = mix(mix(hash, tensor.numel()), static_cast<uint64_t>(tensor.scalar_type()));
  }
  return hash - start;
}

Transport::Transport(c10::intrusive_ptr<c10d::Backend> gloo, Timeout timeout)
    : gloo_(std::move(gloo)), timeout_(timeout) {}

void Transport::set_timeout(Timeout timeout) {
  gloo_->setTimeout(timeout);
  timeout_ = timeout;
}

Timeout Transport::resolve(Timeout timeout) const {
  return timeout < Timeout::zero() ? timeout_.load() : timeout;
}

void Transport::collectively(const std::function<void()>& communicate) {
  if (failure_.empty()) failure_ = attempt(communicate);
  raise_if_any(failure_);
}

void Transport::agree(const Intent& intent, Timeout timeout) {
  PackedIntent own{.balance = intent.balance, .has_failed = intent.has_failed};
  intent.call.copy(own.call.data(), own.call.size() - 1);
  const int ranks = gloo_->getSize();
  const at::Tensor sent = bytes_of(own);
  const std::vector<at::Tensor> received = sent.repeat({ranks, 1}).unbind();
  exchange(std::vector(ranks, sent), received, timeout);

  uint64_t balance = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    const auto other = record_in<PackedIntent>(received[rank]);
    TORCH_CHECK_WITH(DistBackendError, other.call == own.call, "The ranks disagree: rank ",
                     gloo_->getRank(), " of the group called ", own.call.data(), ", but rank ",
                     rank, " called ", other.call.data(),
                     ". Every rank must make the same collective calls in the same order.");
    TORCH_CHECK_WITH(DistBackendError, intent.has_failed || !other.has_failed, intent.call,
                     " was abandoned, because the device of the group's rank ", rank,
                     " reported an error. That rank's exception says more.");
    balance += other.balance;
  }
  TORCH_CHECK_WITH(DistBackendError, balance == 0, "The ranks disagree: in ", intent.call,
                   ", one sends another number of elements, or another dtype, than its receiver "
                   "expects. Check the tensors and split sizes on every rank.");
}

void Transport::exchange(const std::vector<at::Tensor>& sent,
                         const std::vector<at::Tensor>& received, Timeout timeout) {
  collectively([&] {
    const int ranks = gloo_->getSize();
    // Each rank starts with its neighbour, so that they do not all send to the same one.
    for (int distance = 1; distance < ranks; ++distance) {
      const int source = (gloo_->getRank() + ranks - distance) % ranks;
      const int target = (gloo_->getRank() + distance) % ranks;
      std::vector incoming{received[source]};
      std::vector outgoing{sent[target]};
      if (incoming[0].numel() > 0) posted_.push_back(gloo_->recv(incoming, source, kCollectiveTag));
      if (outgoing[0].numel() > 0) posted_.push_back(gloo_->send(outgoing, target, kCollectiveTag));
    }
    const auto deadline = std::chrono::steady_clock::now() + resolve(timeout);
    for (const auto& work : posted_) {
      const auto left = std::chrono::ceil<Timeout>(deadline - std::chrono::steady_clock::now());
      work->wait(std::max(left, Timeout(1)));
    }
    posted_.clear();
  });
}

void Transport::broadcast(const at::Tensor& bytes, int root, Timeout timeout) {
  if (bytes.numel() == 0) return;
  std::vector tensors{bytes};
  const c10d::BroadcastOptions options{.rootRank = root, .timeout = resolve(timeout)};
  collectively([&] { gloo_->broadcast(tensors, options)->wait(); });
}

void Transport::all_reduce(const at::Tensor& terms, c10d::ReduceOp::RedOpType op, Timeout timeout) {
  if (terms.numel() == 0) return;
  std::vector tensors{terms};
  const c10d::AllreduceOptions options{.reduceOp = op, .timeout = resolve(timeout)};
  collectively([&] { gloo_->allreduce(tensors, options)->wait(); });
}

void Transport::reduce(const at::Tensor& terms, c10d::ReduceOp::RedOpType op, int root,
                       Timeout timeout) {
  if (terms.numel() == 0) return;
  std::vector tensors{terms};
  const c10d::ReduceOptions options{.reduceOp = op, .rootRank = root, .timeout = resolve(timeout)};
  collectively([&] { gloo_->reduce(tensors, options)->wait(); });
}

void Transport::monitored_barrier(const c10d::BarrierOptions& options, bool waits_for_all) {
  collectively([&] { gloo_->monitoredBarrier(options, waits_for_all); });
}

void Transport::send(const at::Tensor& bytes, at::ScalarType dtype, int peer, int tag) {
  std::vector header{bytes_of(Header{bytes.numel(), static_cast<int64_t>(dtype)})};
  std::vector payload{bytes};
  raise_if_any(attempt([&] {
    gloo_->send(header, peer, header_tag(tag))->wait(timeout_);
    if (bytes.numel() > 0) gloo_->send(payload, peer, payload_tag(tag))->wait(timeout_);
  }));
}

int Transport::receive(const at::Tensor& bytes, at::ScalarType dtype, int peer, int tag) {
  const Header expected{bytes.numel(), static_cast<int64_t>(dtype)};
  Header arrived{};
  raise_if_any(attempt([&] {
    std::vector header{bytes_of(arrived)};
    const auto work = peer == kAnySource ? gloo_->recvAnysource(header, header_tag(tag))
                                         : gloo_->recv(header, peer, header_tag(tag));
    work->wait(timeout_);
    if (peer == kAnySource) peer = work->sourceRank();
    arrived = record_in<Header>(header[0]);
    // A message that does not fit is taken all the same, so that its sender goes on.
    std::vector payload{arrived == expected ? bytes : at::empty({arrived.bytes}, at::kByte)};
    if (arrived.bytes > 0) gloo_->recv(payload, peer, payload_tag(tag))->wait(timeout_);
  }));
  TORCH_CHECK_WITH(DistBackendError, arrived == expected, "The ranks disagree: rank ", peer,
                   " of the group sent ", describe(arrived),
                   ", but the tensor to receive into has ", describe(expected),
                   ". The message was dropped.");
  return peer;
}

}  // namespace hekla::aten::distributed
