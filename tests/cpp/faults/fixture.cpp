#include "faults/fixture.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <random>

namespace hekla::gpu {
namespace {

namespace fs = std::filesystem;

const fs::path kScratch = fs::temp_directory_path() / join("hekla-", std::random_device()());

class Environment : public testing::Environment {
  void SetUp() override {
    // Each test sets the variables that it is about.
    for (const char* name : {"HEKLA_DISABLE", "HEKLA_EMULATE", "HEKLA_MEMORY_LIMIT", "HEKLA_SYNC",
                             "HEKLA_CACHE_LIMIT", "HEKLA_RATES"}) {
      unsetenv(name);
    }
    setenv("HEKLA_VULKAN_LIBRARY", FAULTY_VULKAN, 1);
    setenv("HEKLA_CACHE_DIR", scratch_folder().c_str(), 1);
    setenv("HEKLA_VISIBLE_DEVICES", "0", 1);
    // Keeps the driver loaded: that is quicker, and a sanitizer can then name its functions.
    instance_ = std::make_unique<Instance>(load_vulkan(FAULTY_VULKAN));
    ASSERT_EQ(instance_->problem, "");
  }
  void TearDown() override { fs::remove_all(kScratch); }

  std::unique_ptr<Instance> instance_;
};

[[maybe_unused]] const testing::Environment* const kEnvironment =
    testing::AddGlobalTestEnvironment(std::make_unique<Environment>().release());

// The best device, as a program would have it.
Adapter adapter_posing_as(const Instance& instance, VkPhysicalDeviceType type) {
  faulty_pose(-1, 0);
  Adapter best(instance, instance.devices.at(0));
  for (VkPhysicalDevice handle : instance.devices) {
    const Adapter each(instance, handle);
    if (each.capabilities.kind < best.capabilities.kind) best = each;
  }
  faulty_pose(type, 0);
  return {instance, best.handle};
}

}  // namespace

Rig::Rig(VkPhysicalDeviceType type, int index)
    : instance(load_vulkan(FAULTY_VULKAN)),
      adapter(adapter_posing_as(instance, type)),
      device(adapter, index) {}

void FaultTest::TearDown() {
  faulty_mend();
  faulty_cap_sizes(0, 0);
  faulty_pose_heaps(0, 0);
  faulty_set_health(Health::Good);
  EXPECT_EQ(faulty_live_objects(), 1) << "Only the environment's instance should be left";
}

fs::path scratch_folder() {
  static std::atomic<int> count{0};
  const fs::path folder = kScratch / std::to_string(count++);
  fs::create_directories(folder);
  return folder;
}

std::string run_child(const std::string& variables, const std::string& arguments) {
  const std::string command = join(variables, " '", CHILD_PROGRAM, "' ", arguments);
  FILE* pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  std::string output;
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
  EXPECT_EQ(pclose(pipe), 0) << command;
  return output;
}

}  // namespace hekla::gpu
