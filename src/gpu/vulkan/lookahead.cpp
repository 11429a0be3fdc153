#include "gpu/vulkan/lookahead.h"

#include <algorithm>
#include <numeric>

#include "gpu/compiler/disk_cache.h"

namespace hekla::gpu {
namespace {

// Every kSpacing-th kernel has an entry in the cache, with the kReach that came after it.
constexpr ptrdiff_t kSpacing = 8;
constexpr ptrdiff_t kReach = 16;
// Programs share the cache and many kernels, and a pipeline that is built in vain keeps its memory.
// So each right guess earns one kernel of looking ahead, up to this many.
constexpr ptrdiff_t kMostAhead = 8;

}  // namespace

std::vector<std::string> Lookahead::note(const std::string& digest) {
  const std::string stored = load_cache_entry(CacheKind::Successors, digest).value_or("");
  const std::scoped_lock lock(mutex_);
  if (!expected_.empty() && expected_.front() == digest) {
    expected_.pop_front();
    ++right_guesses_;
  } else {
    expected_.clear();
    right_guesses_ = 0;
  }
  if (!stored.empty()) expected_.clear();
  for (size_t start = 0; start < stored.size(); start += kDigestLength) {
    expected_.push_back(stored.substr(start, kDigestLength));
  }
  recent_.push_back(digest);
  if (std::ssize(recent_) > kReach) store_oldest();
  const ptrdiff_t ahead = std::min({right_guesses_, kMostAhead, std::ssize(expected_)});
  return {expected_.begin(), expected_.begin() + ahead};
}

bool Lookahead::expects(const std::string& digest) {
  const std::scoped_lock lock(mutex_);
  return right_guesses_ > 0 && std::ranges::find(expected_, digest) != expected_.end();
}

void Lookahead::reset() {
  const std::scoped_lock lock(mutex_);
  recent_.clear();
  expected_.clear();
  right_guesses_ = 0;
}

void Lookahead::flush() {
  const std::scoped_lock lock(mutex_);
  while (recent_.size() > 1) store_oldest();
}

void Lookahead::store_oldest() {
  store_cache_entry(CacheKind::Successors, recent_.front(),
                    std::accumulate(recent_.begin() + 1, recent_.end(), std::string()));
  recent_.erase(recent_.begin(), recent_.begin() + std::min(kSpacing, std::ssize(recent_)));
}

}  // namespace hekla::gpu
