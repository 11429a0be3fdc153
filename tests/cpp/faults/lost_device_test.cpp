// The device is lost.
#include <algorithm>
#include <cstring>
#include <future>
#include <thread>

#include "faults/fixture.h"
#include "gpu/graph.h"

namespace hekla::gpu {
namespace {

using LostDevice = FaultTest;

void launch_as(const char* name, const Words& words) {
  const OperatorScope scope(name);
  words.launch_mix(words);
}

// Has threads wait in every way for a stalled device, and then calls `lose`.
template <class Lose>
void expect_every_waiter_to_raise(Lose lose) {
  Rig rig;
  const Words words(rig.device, 100, 1);
  PinnedMemory& pinned = rig.device.pinned_memory();
  std::byte* on_host = pinned.allocate(64);
  std::memset(on_host, 7, 64);
  pinned.free(pinned.allocate(1 << 20));
  rig.device.allocator().free(rig.device.allocator().allocate(2 << 20));
  Graph graph(rig.device, 1, false);
  words.launch_mix(words);
  graph.end_capture();
  launch_as("finished", words);
  rig.stream.synchronize();

  faulty_set_health(Health::Stalled);
  const Timestamp start = rig.stream.record_timestamp();
  launch_as("first", words);
  graph.replay();
  launch_as("second", words);
  launch_as("first", words);
  pinned.free(pinned.allocate(1 << 20));
  const Timestamp end = rig.stream.record_timestamp();
  rig.stream.flush();

  const std::vector<std::function<void()>> waits{
      [&] { rig.stream.synchronize(); },
      [&] { std::ignore = words.is_right(); },
      [&] { rig.stream.milliseconds_between(start, end); },
      [&] { rig.device.allocator().release_cache(); },
      [&] { pinned.release_cache(); },
      [&] {
        while (!rig.stream.is_done(end.ticket)) std::this_thread::yield();
      },
      [&] {
        // It ends up waiting for a free batch, with the stream's lock.
        while (true) launch_as("second", words);
      }};
  std::vector<std::future<Error>> errors;
  errors.reserve(waits.size());
  for (const auto& wait : waits) {
    errors.push_back(std::async(std::launch::async, [&] { return error_of(wait); }));
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  lose();
  for (std::future<Error>& each : errors) {
    ASSERT_EQ(each.wait_for(std::chrono::seconds(20)), std::future_status::ready);
    const Error error = each.get();
    EXPECT_EQ(error.kind(), ErrorKind::Runtime);
    EXPECT_TRUE(mentions(error, "was lost") &&
                mentions(error, "are from first, a replayed graph, second."))
        << error.what();
  }

  // It stays lost, whatever the driver says from now on.
  faulty_set_health(Health::Good);
  EXPECT_TRUE(mentions(error_of([&] { rig.stream.synchronize(0); }), "was lost"));
  EXPECT_TRUE(mentions(error_of([&] { graph.replay(); }), "was lost"));
  EXPECT_EQ(std::count(on_host, on_host + 64, std::byte{7}), 64);
  pinned.free(on_host);
}

TEST_F(LostDevice, EveryWaiterRaisesAndNamesTheUnfinishedKernels) {
  expect_every_waiter_to_raise([] { faulty_set_health(Health::Lost); });
}

TEST_F(LostDevice, ATimelineThatJumpsToItsEndIsALoss) {
  expect_every_waiter_to_raise([] { faulty_set_health(Health::LostQuietly); });
}

TEST_F(LostDevice, OneThreadsReportReachesTheOthers) {
  expect_every_waiter_to_raise([] { faulty_fail("vkWaitSemaphores", 0, 1, VK_ERROR_DEVICE_LOST); });
}

TEST_F(LostDevice, WorkThatTheDriverDropsIsALossAndNoShortageToRetry) {
  for (const auto& [function, result] :
       {std::pair{"vkEndCommandBuffer", VK_ERROR_OUT_OF_HOST_MEMORY},
        {"vkQueueSubmit", VK_ERROR_DEVICE_LOST}}) {
    Rig rig;
    const Words words(rig.device, 100, 1);
    rig.stream.synchronize();
    faulty_fail(function, 0, 1, result);
    launch_as("dropped", words);
    for (int attempt = 0; attempt < 2; ++attempt) {
      const Error error = error_of([&] { std::ignore = words.is_right(); });
      EXPECT_EQ(error.kind(), ErrorKind::Runtime);
      EXPECT_TRUE(mentions(error, "are from dropped.")) << error.what();
    }
  }
}

}  // namespace
}  // namespace hekla::gpu
