// Background threads that keep the order of related jobs.
#pragma once

#include <compare>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

namespace hekla::aten::distributed {

struct Queue {
  enum class Kind { Collective, Send, Receive, Join };

  Kind kind = Kind::Collective;
  int peer = 0;
  int tag = 0;

  auto operator<=>(const Queue&) const = default;
};

// The jobs of one queue run in order, on a thread that lives while there are any. JobQueues do not
// wait for each other.
class JobQueues : public std::enable_shared_from_this<JobQueues> {
 public:
  // `job` must not throw. A collective that is submitted from within another runs at once, ahead
  // of the queue: only that place in the order is the same on every rank.
  void submit(Queue queue, std::function<void()> job);

  // Returns once no collective or send is left. A receive's sender may never come.
  void drain();

  [[nodiscard]] bool is_this_thread(Queue queue) const;

 private:
  void serve(Queue queue);

  std::mutex mutex_;
  std::condition_variable queue_ended_;
  std::map<Queue, std::deque<std::function<void()>>> queues_;
};

// Runs `wait`, which may block on other processes and touches neither Python nor a device.
void wait_for_peers(const std::function<void()>& wait);

// For the end of the process. Returns once each queue's thread has ended or is in `wait_for_peers`,
// from which it then never returns. Later jobs run on the thread that submits them.
void stop_queues();

}  // namespace hekla::aten::distributed
