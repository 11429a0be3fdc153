#include "gpu/support/workers.h"

#include <system_error>

namespace hekla::gpu {

void Workers::post(std::function<void()> job, bool is_urgent) {
  const std::scoped_lock lock(mutex_);
  if (is_closed_ || most_threads_ == 0) return;
  jobs_.insert(is_urgent ? jobs_.begin() : jobs_.end(), std::move(job));
  has_work_.notify_one();
  if (idle_ >= jobs_.size() || threads_.size() == most_threads_) return;
  try {
    threads_.emplace_back(&Workers::work, this);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }
}

void Workers::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    is_idle_.notify_all();
    has_work_.wait(lock, [&] { return is_closed_ || !jobs_.empty(); });
    --idle_;
    if (is_closed_) return;
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    try {
      job();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): see the header.
    }
    lock.lock();
  }
}

void Workers::wait() {
  std::unique_lock lock(mutex_);
  is_idle_.wait(lock,
                [&] { return threads_.empty() || (jobs_.empty() && idle_ == threads_.size()); });
}

void Workers::close() noexcept {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  has_work_.notify_all();
  std::vector<std::thread> threads = std::move(threads_);
  lock.unlock();
  for (std::thread& thread : threads) thread.join();
}

}  // namespace hekla::gpu
