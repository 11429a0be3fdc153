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

struct Lane {
  enum class Kind { Collective, Send, Receive, Join };

  Kind kind = Kind::Collective;
  int peer = 0;
  int tag = 0;

  auto operator<=>(const Lane&) const = default;
};

// The jobs of one lane run in order, on a thread that lives while there are any. Lanes do not wait
// for each other.
class Lanes : public std::enable_shared_from_this<Lanes> {
 public:
  // `job` must not throw. A collective that is submitted from within another runs at once, ahead
  // of the queue: only that place in the order is the same on every rank.
  void submit(Lane lane, std::function<void()> job);

  // Returns once no collective or send is left. A receive's sender may never come.
  void drain();

  [[nodiscard]] bool is_this_thread(Lane lane) const;

 private:
  void serve(Lane lane);

  std::mutex mutex_;
  std::condition_variable lane_ended_;
  std::map<Lane, std::deque<std::function<void()>>> queues_;
};

// Runs `wait`, which may block on other processes and touches neither Python nor a device.
void wait_for_peers(const std::function<void()>& wait);

// For the end of the process. Returns once each lane's thread has ended or is in `wait_for_peers`,
// from which it then never returns. Later jobs run on the thread that submits them.
void stop_lanes();

}  // namespace hekla::aten::distributed
