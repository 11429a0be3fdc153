// Builds in the background the kernels that came next in earlier runs. Private to gpu/.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace hekla::gpu {

// Kernels are named by their digests.
class Lookahead {
 public:
  // `build` is called from other threads, and must not throw.
  Lookahead(int most_threads, std::function<void(const std::string&)> build);
  ~Lookahead() { close(); }
  Lookahead(const Lookahead&) = delete;
  Lookahead& operator=(const Lookahead&) = delete;

  // Call it when the process first needs a kernel.
  void note(const std::string& digest);

  // Ends the threads, and stores what followed the last few kernels.
  void close() noexcept;

 private:
  void work();
  void store_oldest();

  size_t most_threads_;
  std::function<void(const std::string&)> build_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::deque<std::string> recent_;
  std::deque<std::string> wanted_;
  std::vector<std::thread> threads_;
  bool is_closed_ = false;
};

}  // namespace hekla::gpu
