#include "gpu/lookahead.h"

#include <algorithm>
#include <numeric>

#include "gpu/disk_cache.h"

namespace hekla::gpu {
namespace {

constexpr const char* kSuccessors = "successors";
// Every kSpacing-th kernel has an entry in the cache, with the kReach that came after it. A longer
// reach starts sooner, and wastes more when the program turns out to be another one.
constexpr ptrdiff_t kSpacing = 8;
constexpr ptrdiff_t kReach = 24;

}  // namespace

std::vector<std::string> Lookahead::note(const std::string& digest) {
  const std::string stored = load_cache_entry(kSuccessors, digest).value_or("");
  std::vector<std::string> successors;
  for (size_t start = 0; start < stored.size(); start += kDigestLength) {
    successors.push_back(stored.substr(start, kDigestLength));
  }
  const std::scoped_lock lock(mutex_);
  recent_.push_back(digest);
  if (std::ssize(recent_) > kReach) store_oldest();
  return successors;
}

void Lookahead::flush() {
  const std::scoped_lock lock(mutex_);
  while (recent_.size() > 1) store_oldest();
}

void Lookahead::store_oldest() {
  store_cache_entry(kSuccessors, recent_.front(),
                    std::accumulate(recent_.begin() + 1, recent_.end(), std::string()));
  recent_.erase(recent_.begin(), recent_.begin() + std::min(kSpacing, std::ssize(recent_)));
}

}  // namespace hekla::gpu
