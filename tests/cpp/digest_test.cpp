#include <gtest/gtest.h>

#include "gpu/compiler/disk_cache.h"

namespace hekla::gpu {
namespace {

TEST(Digest, IsFnv1aOf128Bits) {
  EXPECT_EQ(digest_of(""), "6c62272e07bb014262b821756295c58d");
  EXPECT_EQ(digest_of("foobar"), "343e1662793c64bf6f0d3597ba446f18");
  EXPECT_EQ(digest_of(std::string(1000, '\xff')), "9678f5dfffbdcdb8accf384c8484dd65");
}

}  // namespace
}  // namespace hekla::gpu
