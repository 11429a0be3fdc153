// What the tests of faults share.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <memory>
#include <string>

#include "faults/faulty_vulkan.h"
#include "faults/workload.h"
#include "gpu/vulkan/adapter.h"

namespace hekla::gpu {

inline constexpr int64_t kAlways = INT64_MAX;

// A device that, unlike those of a program, is closed again. On a software driver, posing as a GPU
// takes the stream along a GPU's paths.
struct Rig {
  explicit Rig(VkPhysicalDeviceType type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, int index = 0);

  Instance instance;
  Adapter adapter;
  Device device;
  Stream& stream = device.stream();
};

// Mends the driver after each test, and checks that no Vulkan object is left.
class FaultTest : public testing::Test {
 protected:
  void TearDown() override;
};

// What `action` raises. If it does not, the test fails.
template <class Action>
Error error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  ADD_FAILURE() << "Nothing was raised";
  return {ErrorKind::Value, ""};
}

inline bool mentions(const std::exception& error, const char* words) {
  return std::string(error.what()).find(words) != std::string::npos;
}

// A new folder, which is deleted after the last test.
std::filesystem::path scratch_folder();

// Runs child_program.cpp and returns what it prints. If it fails, so does the test.
std::string run_child(const std::string& variables, const std::string& arguments);

}  // namespace hekla::gpu
