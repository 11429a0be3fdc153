// Lets Ctrl-C, or any signal that Python handles, end a long wait for the device.
//
// Python gives `check_signals` a kernel that runs the pending handlers. The dispatcher takes the
// GIL for it and carries a handler's exception back to Python, so the library needs no Python.
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include "gpu/support/interruption.h"

namespace hekla::aten {
namespace {

void check_signals() {
  static const c10::OperatorHandle kOperator =
      c10::Dispatcher::singleton().findSchemaOrThrow("_hekla::check_signals", "");
  torch::jit::Stack stack;
  kOperator.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
}

TORCH_LIBRARY_FRAGMENT(_hekla, library) {
  library.def("check_signals() -> int");
  library.def(
      "watch_signals", +[](int64_t main_thread) {
        gpu::set_interruption_check(&check_signals, static_cast<uint64_t>(main_thread));
      });
  library.def("unwatch_signals", +[] { gpu::set_interruption_check(nullptr, 0); });
}

}  // namespace
}  // namespace hekla::aten
