// A wait is interrupted, or the process exits while the device works.
#include "gpu/support/interruption.h"

#include <exception>
#include <functional>
#include <thread>

#include "faults/fixture.h"
#include "gpu/graph.h"
#include "gpu/support/platform.h"

namespace hekla::gpu {
namespace {

struct Interrupted : std::exception {};

std::function<void()> handler;

class Interruption : public FaultTest {
 protected:
  void SetUp() override {
    handler = [] { throw Interrupted(); };
    set_interruption_check([] { handler(); }, native_thread_id());
  }
  void TearDown() override {
    set_interruption_check(nullptr, 0);
    FaultTest::TearDown();
  }
};

// Lets a stalled device finish after several checks would have been made.
std::thread recover_later() {
  return std::thread([] {
    std::this_thread::sleep_for(std::chrono::milliseconds(350));
    faulty_set_health(Health::Good);
  });
}

TEST_F(Interruption, EndsEachKindOfWaitAndLosesNoWork) {
  Rig rig;
  handler = [] {};
  Words words(rig.device, 100, 1);
  Allocator& allocator = rig.device.allocator();
  allocator.free(allocator.allocate(2 << 20));
  handler = [] { throw Interrupted(); };
  faulty_set_health(Health::Stalled);
  words.mix(words, 0, Route::Held);
  EXPECT_THROW(rig.stream.synchronize(), Interrupted);
  EXPECT_THROW(std::ignore = words.is_right(), Interrupted);
  EXPECT_THROW(allocator.release_cache(), Interrupted);
  // It waits for staging memory.
  EXPECT_THROW(Words(rig.device, 10 << 20, 2), Interrupted);
  faulty_set_health(Health::Good);
  EXPECT_TRUE(words.is_right());
}

TEST_F(Interruption, EndsALongLaunchThatWaitsForTheDevice) {
  Rig rig;
  rig.stream.set_runs_ahead_of_compiler(false);
  Words words(rig.device, 1000, 1);
  faulty_set_health(Health::Stalled);
  EXPECT_THROW(words.launch_mix(words, 0, Route::Split), Interrupted);
  faulty_set_health(Health::Good);
  words.expect_mix(words);
  EXPECT_TRUE(words.is_right());
}

TEST_F(Interruption, TheCheckMayUseTheDevice) {
  Rig rig;
  Words words(rig.device, 100, 1);
  rig.device.allocator().free(rig.device.allocator().allocate(2 << 20));
  int checks = 0;
  handler = [&] {
    ++checks;
    faulty_set_health(Health::Good);
    words.mix(Words(rig.device, 100, 2));
    EXPECT_TRUE(words.is_right());
  };
  faulty_set_health(Health::Stalled);
  rig.device.allocator().release_cache();
  EXPECT_EQ(checks, 1);
}

TEST_F(Interruption, SparesOtherThreadsAndDestructors) {
  Rig rig;
  Words words(rig.device, 100, 1);
  faulty_set_health(Health::Stalled);
  std::thread recovery = recover_later();
  std::thread([&] { EXPECT_TRUE(words.is_right()); }).join();
  recovery.join();
  {
    Graph graph(rig.device, 1, false);
    words.mix(words);
    graph.end_capture();
    faulty_set_health(Health::Stalled);
    graph.replay();
    recovery = recover_later();
  }
  recovery.join();
  EXPECT_TRUE(words.is_right());
}

TEST(Exit, IsCleanWithWorkInFlightKernelsUnbuiltAndAThreadStillLaunching) {
  for (int attempt = 0; attempt < 3; ++attempt) {
    EXPECT_EQ(run_child(join("HEKLA_CACHE_DIR=", scratch_folder()), "1 exit"), "1");
  }
}

}  // namespace
}  // namespace hekla::gpu
