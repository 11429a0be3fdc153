// What differs between operating systems.
#pragma once

namespace hekla::gpu {

// The address of vkGetInstanceProcAddr, or null when no loader is installed.
void* find_vulkan_loader();

// From this call on, `is_forked_child` is true in the children of fork().
void watch_for_forks();
bool is_forked_child();

}  // namespace hekla::gpu
