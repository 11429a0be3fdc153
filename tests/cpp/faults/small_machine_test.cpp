// GPUs with little memory, low caps on its size, and a desktop to share the time with.
#include <chrono>
#include <thread>

#include "faults/fixture.h"
#include "gpu/compiler/sources.h"
#include "gpu/launch.h"

namespace hekla::gpu {
namespace {

using SmallMachine = FaultTest;

constexpr uint64_t kMebibyte = uint64_t{1} << 20;

// The mebibytes that a device gives in blocks of 20, which it is then given back.
uint64_t capacity_of(Device& device) {
  std::vector<Allocator::Block*> blocks;
  const Error error = error_of([&] {
    while (true) blocks.push_back(device.allocator().allocate(20 * kMebibyte));
  });
  EXPECT_TRUE(mentions(error, "other programs")) << error.what();
  for (Allocator::Block* block : blocks) device.allocator().free(block);
  return 20 * blocks.size();
}

TEST_F(SmallMachine, ACardKeepsToItsBudgetAndItsOwnHeap) {
  faulty_pose_heaps(256 * kMebibyte, 512 * kMebibyte);
  Rig rig;
  EXPECT_EQ(rig.device.capabilities().total_memory, 256 * kMebibyte);
  EXPECT_EQ(capacity_of(rig.device), 120);
}

TEST_F(SmallMachine, AnIntegratedGpuGoesOnInItsOtherHeap) {
  faulty_pose_heaps(256 * kMebibyte, 512 * kMebibyte);
  Rig rig(VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU);
  EXPECT_EQ(rig.device.capabilities().total_memory, 768 * kMebibyte);
  EXPECT_EQ(capacity_of(rig.device), 120 + 240);
}

TEST_F(SmallMachine, ABlockAboveTheCapOnAllocationsIsBoundToSeveral) {
  faulty_cap_sizes(4 * kMebibyte, 64 * kMebibyte);
  Rig rig;
  if (!rig.adapter.sparse_family) GTEST_SKIP() << "This driver has no cap, or no sparse binding";
  const int64_t before = faulty_calls("vkAllocateMemory");
  Words words(rig.device, 9 * kMebibyte / 4, 1);
  EXPECT_GE(faulty_calls("vkAllocateMemory") - before, 3);
  words.mix(words);
  EXPECT_TRUE(words.is_right());
}

TEST_F(SmallMachine, AboutTwoSecondsOfWorkAreQueuedAndTheWaitSleeps) {
  Rig rig;
  const char* source = add_source(
      "struct Parameters { uint unused; };\n#include \"gpu/compiler/parameters.glsl\"\nvoid main() "
      "{}");
  const auto launch_tenth = [&] {
    Launch(rig.device, source).push(0).computes(0.1 * rig.device.rates().operations).dispatch(1);
  };
  launch_tenth();
  rig.stream.synchronize();
  faulty_set_health(Health::Stalled);
  const int64_t before = faulty_calls("vkQueueSubmit");
  std::thread program([&] {
    for (int count = 0; count < 100; ++count) launch_tenth();
  });
  while (faulty_calls("vkQueueSubmit") - before < 10) std::this_thread::yield();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  const int64_t polls = faulty_calls("vkGetSemaphoreCounterValue");
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_LE(faulty_calls("vkQueueSubmit") - before, 20);
  EXPECT_LE(faulty_calls("vkGetSemaphoreCounterValue") - polls, 1000);
  faulty_set_health(Health::Good);
  program.join();
}

}  // namespace
}  // namespace hekla::gpu
