#include "aten/distributed/job_queues.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <utility>

namespace hekla::aten::distributed {
namespace {

// Counts the threads that may be using Python or a device. Releasing a tensor can take Python's
// lock, and a thread that asks for it during the interpreter's exit aborts the process.
class Gate {
 public:
  // Blocks for good once the gate is closed.
  void enter() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !is_closed_; });
    ++inside_;
  }

  void leave() {
    const std::scoped_lock lock(mutex_);
    --inside_;
    changed_.notify_all();
  }

  void close() {
    std::unique_lock lock(mutex_);
    is_closed_ = true;
    changed_.wait(lock, [&] { return inside_ == 0; });
  }

  [[nodiscard]] bool is_closed() const { return is_closed_; }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int inside_ = 0;
  std::atomic<bool> is_closed_ = false;
};

// Never destroyed, because threads may be waiting at it.
Gate& gate() {
  static Gate* const instance = std::make_unique<Gate>().release();
  return *instance;
}

thread_local const Lanes* served_lanes = nullptr;
thread_local Lane served_lane;

}  // namespace

void Lanes::submit(Lane lane, std::function<void()> job) {
  if (gate().is_closed() || (lane.kind == Lane::Kind::Collective && is_this_thread(lane))) {
    job();
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (!queues_.contains(lane)) std::thread(&Lanes::serve, shared_from_this(), lane).detach();
  queues_[lane].push_back(std::move(job));
}

void Lanes::serve(Lane lane) {
  served_lanes = this;
  served_lane = lane;
  gate().enter();
  std::unique_lock lock(mutex_);
  for (auto& queue = queues_[lane]; !queue.empty(); lock.lock()) {
    const std::function<void()> job = std::move(queue.front());
    queue.pop_front();
    lock.unlock();
    job();
  }
  queues_.erase(lane);
  lane_ended_.notify_all();
  lock.unlock();
  gate().leave();
}

void Lanes::drain() {
  if (gate().is_closed() || served_lanes == this) return;
  std::unique_lock lock(mutex_);
  lane_ended_.wait(lock, [&] {
    return std::ranges::none_of(queues_, [](const auto& entry) {
      return entry.first.kind == Lane::Kind::Collective || entry.first.kind == Lane::Kind::Send;
    });
  });
}

bool Lanes::is_this_thread(Lane lane) const { return served_lanes == this && served_lane == lane; }

void wait_for_peers(const std::function<void()>& wait) {
  if (served_lanes == nullptr) {
    wait();
    return;
  }
  std::exception_ptr failure;
  gate().leave();
  try {
    wait();
  } catch (...) {
    failure = std::current_exception();
  }
  gate().enter();
  if (failure) std::rethrow_exception(failure);
}

void stop_lanes() { gate().close(); }

}  // namespace hekla::aten::distributed
