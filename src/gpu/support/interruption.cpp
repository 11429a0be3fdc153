#include "gpu/support/interruption.h"

#include <atomic>

#include "gpu/support/platform.h"

namespace hekla::gpu {
namespace {

std::atomic<void (*)()> installed_check{nullptr};
std::atomic<uint64_t> checking_thread{0};
thread_local int open_scopes = 0;

}  // namespace

void set_interruption_check(void (*check)(), uint64_t thread) {
  checking_thread = thread;
  installed_check = check;
}

void check_for_interruption() {
  void (*check)() = installed_check;
  if (check != nullptr && open_scopes == 0 && checking_thread == native_thread_id()) check();
}

Uninterrupted::Uninterrupted() { ++open_scopes; }
Uninterrupted::~Uninterrupted() { --open_scopes; }

}  // namespace hekla::gpu
