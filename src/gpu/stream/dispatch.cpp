#include "gpu/stream/dispatch.h"

namespace hekla::gpu {
namespace {

thread_local uint64_t thread_tag = 0;

}  // namespace

void set_launch_tag(uint64_t tag) { thread_tag = tag; }
uint64_t launch_tag() { return thread_tag; }

void ParameterBytes::raise_too_many() {
  raise(ErrorKind::Value, current_operator(), ": the kernel's parameters exceed ", kMost,
        " bytes. Use fewer dimensions or tensors.");
}

}  // namespace hekla::gpu
