#include "gpu/support/caller.h"

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_set>
#include <utility>

#include "gpu/support/platform.h"

namespace hekla::gpu {
namespace {

struct Threads {
  std::mutex mutex;
  std::unordered_set<Caller> running;
  Caller last = 0;
};

// Never destroyed, since threads may end after every static object.
Threads& threads() {
  static Threads& instance = *std::make_unique<Threads>().release();
  return instance;
}

std::atomic<Caller (*)()> caller_finder{&this_thread};
thread_local Caller own_number = 0;
thread_local Caller scoped_caller = 0;
thread_local Callers own_suppliers;

struct Enrolment {
  Enrolment() {
    const std::scoped_lock lock(threads().mutex);
    threads().running.insert(own_number = ++threads().last);
  }
  ~Enrolment() {
    if (is_forked_child()) return;
    const std::scoped_lock lock(threads().mutex);
    threads().running.erase(own_number);
  }
  Enrolment(const Enrolment&) = delete;
  Enrolment& operator=(const Enrolment&) = delete;
};

}  // namespace

Caller this_thread() {
  if (own_number == 0) thread_local const Enrolment enrolment;
  return own_number;
}

bool has_ended(Caller caller) {
  const std::scoped_lock lock(threads().mutex);
  return !threads().running.contains(caller);
}

Caller current_caller() {
  return scoped_caller != 0 ? scoped_caller : caller_finder.load(std::memory_order_relaxed)();
}

void set_caller_finder(Caller (*find)()) { caller_finder = find; }

CallerScope::CallerScope(Caller caller) : outer_(std::exchange(scoped_caller, caller)) {}
CallerScope::~CallerScope() { scoped_caller = outer_; }

Callers& suppliers() { return own_suppliers; }

}  // namespace hekla::gpu
