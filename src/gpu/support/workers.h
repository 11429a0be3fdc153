// Threads that build kernels in the background. Private to gpu/.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace hekla::gpu {

// A job may never run, so whoever needs its outcome must be able to do it too.
class Workers {
 public:
  explicit Workers(size_t most_threads) : most_threads_(most_threads) {}
  ~Workers() { close(); }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  // An urgent job runs before the others. What a job throws is dropped.
  void post(std::function<void()> job, bool is_urgent);

  // Until no job is left.
  void wait();
  // Waits for the running jobs, and starts no more.
  void close() noexcept;

  [[nodiscard]] size_t most_threads() const { return most_threads_; }

 private:
  void work();

  size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable is_idle_;
  std::deque<std::function<void()>> jobs_;
  std::vector<std::thread> threads_;
  size_t idle_ = 0;
  bool is_closed_ = false;
};

}  // namespace hekla::gpu
