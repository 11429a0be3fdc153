// The choice among several Vulkan libraries.
#include "faults/fixture.h"
#include "gpu/vulkan/loader.h"

namespace hekla::gpu {
namespace {

constexpr const char* kAbsent = "/no/such/library";

// A copy of the faulty library is loaded apart from it, and so can pose as another driver.
class Search : public FaultTest {
 protected:
  static std::filesystem::path library_with(VkPhysicalDeviceType type) {
    const std::filesystem::path copy = scratch_folder() / "copy";
    std::filesystem::copy_file(FAULTY_VULKAN, copy);
    reinterpret_cast<decltype(&faulty_pose)>(load_function(copy, "faulty_pose"))(type, 0);
    return copy;
  }

  static bool chooses(const std::filesystem::path& expected,
                      const std::vector<std::filesystem::path>& libraries) {
    const auto instance = open_best_library(libraries);
    return instance->problem.empty() && instance->vkGetInstanceProcAddr == load_vulkan(expected);
  }
};

TEST_F(Search, AGpuWinsOverAnEarlierSoftwareDriver) {
  const auto software = library_with(VK_PHYSICAL_DEVICE_TYPE_CPU);
  const auto integrated = library_with(VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU);
  EXPECT_TRUE(chooses(integrated, {kAbsent, software, kAbsent, integrated}));
  EXPECT_TRUE(chooses(integrated, {integrated, software}));
}

TEST_F(Search, TheFirstOfEqualsWinsAndTheOthersAreClosed) {
  const auto software = library_with(VK_PHYSICAL_DEVICE_TYPE_CPU);
  faulty_pose(VK_PHYSICAL_DEVICE_TYPE_CPU, 0);
  EXPECT_TRUE(chooses(software, {software, FAULTY_VULKAN, kAbsent}));
}

TEST_F(Search, ALibraryWithoutDevicesIsPassedOverOrGivesTheReason) {
  const auto problem_of = [](const std::vector<std::filesystem::path>& libraries) {
    return std::runtime_error(open_best_library(libraries)->problem);
  };
  EXPECT_TRUE(mentions(problem_of({kAbsent}), "no Vulkan loader"));
  faulty_fail("vkEnumeratePhysicalDevices", 0, kAlways, VK_ERROR_INITIALIZATION_FAILED);
  EXPECT_TRUE(mentions(problem_of({kAbsent, FAULTY_VULKAN, kAbsent}), "no Vulkan driver"));
  const auto software = library_with(VK_PHYSICAL_DEVICE_TYPE_CPU);
  EXPECT_TRUE(chooses(software, {FAULTY_VULKAN, software}));
}

}  // namespace
}  // namespace hekla::gpu
