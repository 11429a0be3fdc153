#include "gpu/stream/hazards.h"

#include <gtest/gtest.h>

#include <array>

namespace hekla::gpu {
namespace {

bool needs_barrier(Hazards& hazards, Address start, uint64_t bytes, bool writes) {
  return hazards.admit(std::array{Access{Range::of(start, bytes), writes}});
}

TEST(Hazards, ReadersAndDisjointWritersOverlap) {
  Hazards hazards;
  EXPECT_FALSE(needs_barrier(hazards, 100, 50, false));
  EXPECT_FALSE(needs_barrier(hazards, 120, 50, false));
  EXPECT_FALSE(needs_barrier(hazards, 170, 10, true));
  EXPECT_FALSE(needs_barrier(hazards, 90, 10, true));
}

TEST(Hazards, OneSharedByteOrdersAWriteWithAnyAccess) {
  for (const auto& [first, second] : {std::pair{true, false}, {false, true}, {true, true}}) {
    Hazards hazards;
    EXPECT_FALSE(needs_barrier(hazards, 100, 50, first));
    EXPECT_TRUE(needs_barrier(hazards, 149, 50, second));
  }
}

TEST(Hazards, ABarrierCoversAllThatCameBefore) {
  Hazards hazards;
  needs_barrier(hazards, 0, 10, true);
  needs_barrier(hazards, 100, 10, true);
  EXPECT_TRUE(needs_barrier(hazards, 100, 10, false));
  EXPECT_FALSE(needs_barrier(hazards, 0, 10, false));
  EXPECT_TRUE(needs_barrier(hazards, 100, 10, true));
}

TEST(Hazards, NoRangeIsForgottenWithoutABarrier) {
  Hazards hazards;
  needs_barrier(hazards, 0, 1, true);
  bool saw_barrier = false;
  for (Address start = 1; start < 1000; ++start) {
    saw_barrier |= needs_barrier(hazards, start, 1, true);
  }
  EXPECT_TRUE(saw_barrier || needs_barrier(hazards, 0, 1, false));
}

}  // namespace
}  // namespace hekla::gpu
