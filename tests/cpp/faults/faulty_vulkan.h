// A Vulkan library that passes calls on to the real loader, and fails those that a test names.
// HEKLA_VULKAN_LIBRARY puts it beneath gpu/. Python reaches these functions through ctypes.
// If FAULTY_VULKAN_MODULES names a folder, each kernel's SPIR-V is also written there.
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <cstdint>

enum class Health : int32_t {
  Good,
  Stalled,      // No work is reported as finished.
  Lost,         // Submissions, queries and waits say so.
  LostQuietly,  // They succeed, and the timeline jumps to its largest value.
};

#pragma GCC visibility push(default)
extern "C" {

// The functions that can be made to fail, from zero until null.
const char* faulty_function(int32_t index);
int64_t faulty_calls(const char* function);

// After `skipped` more calls of `function`, the next `count` return `result` and do nothing.
void faulty_fail(const char* function, int64_t skipped, int64_t count, VkResult result);
// Ends that, and returns how many calls have failed since.
int64_t faulty_mend();

void faulty_set_health(Health health);

// Changes what is reported of physical devices. A negative type leaves the real one.
void faulty_pose(int32_t device_type, uint32_t added_to_driver_version);

// Zero leaves the real limit.
void faulty_cap_sizes(uint64_t of_allocation, uint64_t of_buffer);
// Reports a local heap and another, of these sizes, in which the same type of memory stands. Each
// has half of its size for a budget. Zeros end that.
void faulty_pose_heaps(uint64_t local, uint64_t other);
// While this is set, no module that uses cooperative matrices is accepted.
void faulty_refuse_matrices(bool refuses);

// Instances, devices, memory and other handles that have been made and not destroyed.
int64_t faulty_live_objects();
}
#pragma GCC visibility pop
