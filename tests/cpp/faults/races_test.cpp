// Threads use two devices in every way at once. ThreadSanitizer makes the most of these.
#include <random>
#include <thread>

#include "faults/fixture.h"
#include "gpu/graph.h"
#include "gpu/transfer.h"

namespace hekla::gpu {
namespace {

constexpr int kThreads = 6;
constexpr int kSteps = 120;

// Only one capture may be open on a device.
std::mutex capturing;

void replay_privately(Device& device, Words& words, int64_t arena) {
  std::unique_lock lock(capturing);
  Graph graph(device, arena, true);
  words.launch_mix(words, 0, Route::Held);
  graph.end_capture();
  lock.unlock();
  graph.replay();
  words.expect_mix(words);
}

void work_at_random(Device& device, Device& far_device, uint32_t seed) {
  std::mt19937 random(seed);
  const size_t count = 300 + random() % 700;
  Stream& stream = device.stream();
  Words words(device, count, seed);
  Words far(far_device, count, seed + 1);
  for (int step = 0; step < kSteps; ++step) {
    const auto kernel = static_cast<int>(random() % 3);
    switch (random() % 12) {
      case 0:
        ASSERT_TRUE(words.is_right());
        break;
      case 1:
        words.reset(random());
        break;
      case 2:
        far.mix(far, kernel);
        copy_between(device, words.address(), far_device, far.address(), words.bytes());
        words.expected = far.expected;
        break;
      case 3:
        device.allocator().free(device.allocator().allocate(1 + random() % (4 << 20)));
        device.allocator().release_cache();
        device.pinned_memory().free(device.pinned_memory().allocate(1 + random() % (1 << 20)));
        device.pinned_memory().release_cache();
        break;
      case 4: {
        const Timestamp start = stream.record_timestamp(), end = stream.record_timestamp();
        EXPECT_GE(stream.milliseconds_between(start, end), 0);
        stream.release(start);
        stream.release(end);
        break;
      }
      case 5: {
        const ProfileMark mark = stream.profiler().start();
        words.mix(words, kernel);
        EXPECT_FALSE(stream.profiler().stop(mark).empty());
        break;
      }
      case 6:
        replay_privately(device, words, 1 + seed);
        break;
      default:
        words.mix(Words(device, count, random()), kernel, static_cast<Route>(random() % 4));
    }
  }
  EXPECT_TRUE(words.is_right() && far.is_right());
}

class Races : public FaultTest, public testing::WithParamInterface<VkPhysicalDeviceType> {};

TEST_P(Races, ThreadsLaunchCopyTimeCaptureAndReleaseOnTwoDevices) {
  Rig first(GetParam(), 0), second(GetParam(), 1);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (uint32_t seed = 0; seed < kThreads; ++seed) {
    threads.emplace_back([&, seed] {
      const bool is_turned = seed % 3 == 0;
      work_at_random((is_turned ? second : first).device, (is_turned ? first : second).device,
                     seed);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(first.device.allocator().statistics().allocated_bytes[0].current, 0);
}

INSTANTIATE_TEST_SUITE_P(EachKind, Races,
                         testing::Values(VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                                         VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
                                         VK_PHYSICAL_DEVICE_TYPE_CPU));

}  // namespace
}  // namespace hekla::gpu
