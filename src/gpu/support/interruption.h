// Lets the program end a long wait for the device, as on Ctrl-C.
#pragma once

#include <cstdint>

namespace hekla::gpu {

// While the thread with this native_thread_id() waits, it calls `check` ten times a second, with
// none of Hekla's locks held. `check` may use the device, and ends the wait by throwing. The
// device's work goes on. Null removes it.
void set_interruption_check(void (*check)(), uint64_t thread);

void check_for_interruption();

// Keeps the check from this thread's waits: for those under a lock or in a destructor.
class Uninterrupted {
 public:
  Uninterrupted();
  ~Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
};

}  // namespace hekla::gpu
