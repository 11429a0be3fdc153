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

Lookahead::Lookahead(int most_threads, std::function<void(const std::string&)> build)
    : most_threads_(most_threads), build_(std::move(build)) {}

void Lookahead::note(const std::string& digest) {
  if (most_threads_ == 0) return;
  const std::string successors = load_cache_entry(kSuccessors, digest).value_or("");
  const std::scoped_lock lock(mutex_);
  if (is_closed_) return;
  for (size_t start = 0; start < successors.size(); start += kDigestLength) {
    wanted_.push_back(successors.substr(start, kDigestLength));
  }
  while (threads_.size() < std::min(most_threads_, wanted_.size())) {
    threads_.emplace_back(&Lookahead::work, this);
  }
  has_work_.notify_all();
  recent_.push_back(digest);
  if (std::ssize(recent_) > kReach) store_oldest();
}

void Lookahead::store_oldest() {
  store_cache_entry(kSuccessors, recent_.front(),
                    std::accumulate(recent_.begin() + 1, recent_.end(), std::string()));
  recent_.erase(recent_.begin(), recent_.begin() + std::min(kSpacing, std::ssize(recent_)));
}

void Lookahead::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return is_closed_ || !wanted_.empty(); });
    if (is_closed_) return;
    const std::string digest = std::move(wanted_.front());
    wanted_.pop_front();
    lock.unlock();
    build_(digest);
    lock.lock();
  }
}

void Lookahead::close() noexcept {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  has_work_.notify_all();
  while (recent_.size() > 1) store_oldest();
  std::vector<std::thread> threads = std::move(threads_);
  lock.unlock();
  for (std::thread& thread : threads) thread.join();
}

}  // namespace hekla::gpu
