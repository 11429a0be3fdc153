// An integrated GPU whose memory the host can read.
#include "faults/fixture.h"
#include "gpu/support/platform.h"
#include "gpu/transfer.h"

namespace hekla::gpu {
namespace {

class UnifiedMemory : public FaultTest {
 protected:
  void SetUp() override {
    rig = std::make_unique<Rig>(VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU);
    if (!rig->adapter.heaps.is_unified) {
      ASSERT_EQ(rig->adapter.capabilities.driver.find("llvmpipe"), std::string::npos);
      GTEST_SKIP() << "This driver has no cached, mapped device memory";
    }
  }
  void TearDown() override {
    faulty_set_health(Health::Good);
    rig.reset();
    FaultTest::TearDown();
  }
  [[nodiscard]] int64_t copies() const { return faulty_calls("vkCmdCopyBuffer") - earlier_copies; }

  const int64_t earlier_copies = faulty_calls("vkCmdCopyBuffer");
  std::unique_ptr<Rig> rig;
};

TEST_F(UnifiedMemory, TransfersSkipStaging) {
  Words words(rig->device, 1000, 1);
  words.mix(words, 0, Route::Held);
  EXPECT_TRUE(words.is_right());
  words.launch_mix(words);
  // The device is busy, and this is too large to stage.
  EXPECT_TRUE(Words(rig->device, 9 << 20, 2).is_right());
  EXPECT_EQ(copies(), 0);
}

TEST_F(UnifiedMemory, ASmallUploadNeitherOvertakesNorWaitsForEarlierWork) {
  Words words(rig->device, 1000, 1), other(rig->device, 1000, 2);
  faulty_set_health(Health::Stalled);
  words.mix(other, 0, Route::Held);
  other.reset(3);
  faulty_set_health(Health::Good);
  EXPECT_TRUE(words.is_right() && other.is_right());
  EXPECT_EQ(copies(), 1);
}

TEST_F(UnifiedMemory, ADownloadWaitsOnlyForWhatWritesItsMemory) {
  Words early(rig->device, 1000, 1), late(rig->device, 1000, 2);
  early.mix(late);
  rig->stream.synchronize();
  faulty_set_health(Health::Stalled);
  late.mix(early);
  EXPECT_TRUE(early.is_right());
  faulty_set_health(Health::Good);
  EXPECT_TRUE(late.is_right());
}

TEST_F(UnifiedMemory, AQuarterIsLeftToTheSystem) {
  const uint64_t total = rig->device.capabilities().total_memory;
  EXPECT_LE(total, physical_memory() - physical_memory() / 4);
  EXPECT_EQ(error_of([&] { rig->device.allocator().allocate(total + 1); }).kind(),
            ErrorKind::OutOfMemory);
}

TEST_F(UnifiedMemory, ADiscreteGpuStagesEvenIfItsMemoryCanBeMapped) {
  Rig discrete;
  EXPECT_TRUE(Words(discrete.device, 1000, 1).is_right());
  EXPECT_EQ(copies(), 2);
}

}  // namespace
}  // namespace hekla::gpu
