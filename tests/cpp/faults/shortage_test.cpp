// The driver runs out of memory.
#include <algorithm>
#include <optional>
#include <string_view>

#include "faults/fixture.h"
#include "gpu/graph.h"
#include "gpu/transfer.h"

namespace hekla::gpu {
namespace {

using Shortage = FaultTest;

// Takes every route through the runtime. When a step raises, memory is given back and the step is
// repeated, so the words come out right only if a step that raises does nothing and one that
// returns is never lost.
class Tour {
 public:
  void run() {
    std::optional<Rig> rig;
    step([&] { rig.emplace(); });
    Device& device = rig->device;
    {
      std::optional<Words> words, other;
      step([&] { words.emplace(device, 700, 1); });
      step([&] { other.emplace(device, 700, 2); });
      launch_every_way(*words, *other);
      step([&] { EXPECT_TRUE(words->is_right()); });
      // The kernels are built now, which is another route.
      launch_every_way(*words, *other);
      time(rig->stream, *words, *other);
      replay(device, *words, *other, false);
      replay(device, *words, *other, true);
      step([&] { EXPECT_TRUE(words->is_right() && other->is_right()); });
    }
    step([&] { device.allocator().release_cache(); });
    EXPECT_EQ(device.allocator().statistics().reserved_bytes[0].current, 0);
    faulty_mend();
  }

  int exceptions = 0;

 private:
  template <class Action>
  void step(Action action) {
    try {
      action();
    } catch (const Error& error) {
      EXPECT_TRUE(error.kind() == ErrorKind::OutOfMemory || mentions(error, "capture failed"))
          << error.what();
      ++exceptions;
      faulty_mend();
      action();
    }
  }

  void launch_every_way(Words& words, Words& other) {
    for (const Route route : {Route::Held, Route::Split, Route::Held, Route::LongParameters}) {
      step([&] { words.mix(other, 0, route); });
    }
    step([&] { other.mix(words); });
  }

  void time(Stream& stream, Words& words, const Words& other) {
    ProfileMark mark{};
    step([&] { mark = stream.profiler().start(); });
    step([&] { words.mix(other); });
    bool has_stopped = false;
    step([&] {
      if (std::exchange(has_stopped, true)) return;
      EXPECT_EQ(stream.profiler().stop(mark).size(), 1);
    });
  }

  void replay(Device& device, Words& words, const Words& other, bool is_private) {
    std::optional<Graph> graph;
    step([&] {
      graph.emplace(device, 1, is_private);
      words.launch_mix(other, 0, Route::LongParameters);
      words.launch_mix(other, 0, Route::Held);
      graph->end_capture();
    });
    step([&] { graph->replay(); });
    for (int launch = 0; launch < 2; ++launch) words.expect_mix(other);
  }
};

std::vector<std::string> allocating_functions() {
  std::vector<std::string> names;
  for (int index = 0; faulty_function(index) != nullptr; ++index) {
    // Its failure destroys recorded work: see lost_device_test.cpp.
    if (faulty_function(index) != std::string_view("vkEndCommandBuffer")) {
      names.emplace_back(faulty_function(index));
    }
  }
  return names;
}

class EachCall : public FaultTest, public testing::WithParamInterface<std::string> {};

TEST_P(EachCall, FailsInTurnAndNothingIsLostOrLeaked) {
  const std::string& name = GetParam();
  // These are called as often as the device is slow, and two have a fallback.
  const bool is_polled = name == "vkGetSemaphoreCounterValue" || name == "vkWaitSemaphores";
  const bool is_optional = name == "vkWaitSemaphores" || name == "vkGetPipelineCacheData";
  int exceptions = 0;
  for (int64_t skipped = 0; !is_polled || skipped < 8; ++skipped) {
    SCOPED_TRACE(join("from call ", skipped));
    faulty_fail(name.c_str(), skipped, kAlways,
                skipped % 2 == 0 ? VK_ERROR_OUT_OF_DEVICE_MEMORY : VK_ERROR_OUT_OF_HOST_MEMORY);
    Tour tour;
    ASSERT_NO_THROW(tour.run());
    ASSERT_EQ(faulty_live_objects(), 1);
    exceptions += tour.exceptions;
    if (faulty_mend() == 0) break;
  }
  EXPECT_EQ(exceptions == 0, is_optional);
}

INSTANTIATE_TEST_SUITE_P(Shortage, EachCall, testing::ValuesIn(allocating_functions()),
                         [](const auto& each) { return each.param; });

TEST_F(Shortage, OneRefusalIsAbsorbed) {
  for (const char* name : {"vkAllocateMemory", "vkQueueSubmit", "vkGetSemaphoreCounterValue",
                           "vkWaitSemaphores", "vkGetPipelineCacheData"}) {
    static int kernel = 10;
    Rig rig(VK_PHYSICAL_DEVICE_TYPE_CPU);
    faulty_fail(name, 0, 1, VK_ERROR_OUT_OF_DEVICE_MEMORY);
    Words words(rig.device, 1 << 20, 1);
    words.mix(words, ++kernel);
    EXPECT_TRUE(words.is_right()) << name;
  }
}

TEST_F(Shortage, CachedPinnedMemoryIsGivenUpForARequestOfAnotherSize) {
  Rig rig;
  PinnedMemory& pinned = rig.device.pinned_memory();
  std::byte* cached = pinned.allocate(1 << 20);
  pinned.free(cached);
  const int64_t objects = faulty_live_objects();
  faulty_fail("vkCreateBuffer", 0, 1, VK_ERROR_OUT_OF_HOST_MEMORY);
  pinned.free(pinned.allocate(2 << 20));
  EXPECT_EQ(faulty_live_objects(), objects);
}

TEST_F(Shortage, AKernelThatNeverFitsIsGivenUpWithAnErrorAndTheRestCanBeRead) {
  Rig rig;
  const Words spoilt(rig.device, 100, 1), intact(rig.device, 100, 2);
  faulty_fail("vkCreateComputePipelines", 0, kAlways, VK_ERROR_OUT_OF_DEVICE_MEMORY);
  {
    const OperatorScope scope("huge");
    spoilt.launch_mix(intact, 0, Route::Held);
  }
  const auto wait = [&] { rig.stream.synchronize(); };
  for (int attempt = 1; attempt < 8; ++attempt) {
    EXPECT_EQ(error_of(wait).kind(), ErrorKind::OutOfMemory);
  }
  const Error last = error_of(wait);
  EXPECT_EQ(last.kind(), ErrorKind::Runtime);
  EXPECT_TRUE(mentions(last, "huge: ") && mentions(last, "will not run")) << last.what();
  EXPECT_TRUE(intact.is_right());
}

TEST_F(Shortage, ACaptureThatLosesCommandsFailsAndTheDeviceGoesOn) {
  Rig rig;
  Words words(rig.device, 100, 1);
  Graph graph(rig.device, 1, false);
  words.launch_mix(words);
  faulty_fail("vkEndCommandBuffer", 0, 1, VK_ERROR_OUT_OF_HOST_MEMORY);
  EXPECT_TRUE(mentions(error_of([&] { graph.end_capture(); }), "capture failed"));
  EXPECT_TRUE(mentions(error_of([&] { graph.replay(); }), "cannot be replayed"));
  words.mix(words);
  EXPECT_TRUE(words.is_right());
}

}  // namespace
}  // namespace hekla::gpu
