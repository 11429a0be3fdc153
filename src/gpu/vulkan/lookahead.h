// Remembers from run to run which kernels were needed after which. Private to gpu/.
#pragma once

#include <cstddef>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

namespace hekla::gpu {

// Kernels are named by their digests.
class Lookahead {
 public:
  // Call it when the process first needs a kernel. Returns some of those that came next in an
  // earlier run, if this one has been following that.
  std::vector<std::string> note(const std::string& digest);

  // Whether a kernel that `note` has returned is still likely to be needed.
  bool expects(const std::string& digest);

  // Stores what followed the last few kernels.
  void flush();
  // Forgets them instead.
  void reset();

 private:
  void store_oldest();

  std::mutex mutex_;
  std::deque<std::string> recent_;
  std::deque<std::string> expected_;
  ptrdiff_t right_guesses_ = 0;  // In a row.
};

}  // namespace hekla::gpu
