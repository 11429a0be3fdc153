#include "gpu/platform.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <initializer_list>

namespace hekla::gpu {
namespace {

std::atomic<bool> was_forked{false};

}  // namespace

void* find_vulkan_loader() {
  for (const char* name : {"libvulkan.so.1", "libvulkan.1.dylib", "libMoltenVK.dylib"}) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
      return dlsym(library, "vkGetInstanceProcAddr");
    }
  }
  return nullptr;
}

void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { was_forked = true; });
}

bool is_forked_child() { return was_forked.load(std::memory_order_relaxed); }

}  // namespace hekla::gpu
