// On whose behalf a thread works. That decides who hears of a fault, and what a capture takes.
#pragma once

#include <cstdint>

namespace hekla::gpu {

// The number of one of the program's threads. No two threads get the same, and none gets zero.
using Caller = uint32_t;

Caller this_thread();
bool has_ended(Caller caller);

// This thread, unless it is working for another.
Caller current_caller();

// A framework that runs a call on threads of its own says here whose call that is.
void set_caller_finder(Caller (*find)());

// While it lives, this thread works for `caller`.
class CallerScope {
 public:
  explicit CallerScope(Caller caller);
  ~CallerScope();
  CallerScope(const CallerScope&) = delete;
  CallerScope& operator=(const CallerScope&) = delete;

 private:
  Caller outer_;
};

// A set of callers in one word. It may take one caller for another, but forgets none.
class Callers {
 public:
  void add(Caller caller) { bits_ |= bit_of(caller); }
  [[nodiscard]] bool has(Caller caller) const { return (bits_ & bit_of(caller)) != 0; }
  [[nodiscard]] bool empty() const { return bits_ == 0; }

 private:
  static uint64_t bit_of(Caller caller) { return uint64_t{1} << caller % 64; }

  uint64_t bits_ = 0;
};

// The callers whose tensors this thread has used. Their faults may have spoilt its results.
Callers& suppliers();

}  // namespace hekla::gpu
