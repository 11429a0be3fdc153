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

thread_local const JobQueues* served_queues = nullptr;
thread_local Queue served_queue;

}  // namespace

void JobQueues::submit(Queue queue, std::function<void()> job) {
  if (gate().is_closed() || (queue.kind == Queue::Kind::Collective && is_this_thread(queue))) {
    job();
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (!queues_.contains(queue)) std::thread(&JobQueues::serve, shared_from_this(), queue).detach();
  queues_[queue].push_back(std::move(job));
}

void JobQueues::serve(Queue queue) {
  served_queues = this;
  served_queue = queue;
  gate().enter();
  std::unique_lock lock(mutex_);
  for (auto& jobs = queues_[queue]; !jobs.empty(); lock.lock()) {
    const std::function<void()> job = std::move(jobs.front());
    jobs.pop_front();
    lock.unlock();
    job();
  }
  queues_.erase(queue);
  queue_ended_.notify_all();
  lock.unlock();
  gate().leave();
}

void JobQueues::drain() {
  if (gate().is_closed() || served_queues == this) return;
  std::unique_lock lock(mutex_);
  queue_ended_.wait(lock, [&] {
    return std::ranges::none_of(queues_, [](const auto& entry) {
      return entry.first.kind == Queue::Kind::Collective || entry.first.kind == Queue::Kind::Send;
    });
  });
}

bool JobQueues::is_this_thread(Queue queue) const {
  return served_queues == this && served_queue == queue;
}

void wait_for_peers(const std::function<void()>& wait) {
  if (served_queues == nullptr) {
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

void stop_queues() { gate().close(); }

}  // namespace hekla::aten::distributed
