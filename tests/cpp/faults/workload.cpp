#include "faults/workload.h"

#include <deque>

#include "gpu/compiler/sources.h"
#include "gpu/launch.h"
#include "gpu/stream/pending.h"
#include "gpu/transfer.h"

namespace hekla::gpu {
namespace {

constexpr const char* kMix = R"(
struct Parameters {
  uint64_t target;
  uint64_t other;
  uint count;
};
#include "gpu/compiler/parameters.glsl"
layout(buffer_reference, scalar) buffer Words { uint at[]; };

void main() {
  const uint i = group_index() * WORKGROUP_SIZE + gl_LocalInvocationIndex;
  if (i >= parameters.count) return;
  Words(parameters.target).at[i] =
      Words(parameters.target).at[i] * 3 + Words(parameters.other).at[i] + KERNEL;
}
)";

// Puts launches off, and fuses none.
class Queue final : public Pending {
 public:
  void flush(Outlet& outlet) override {
    while (!dispatches.empty()) {
      const Dispatch oldest = dispatches.front();
      dispatches.pop_front();
      outlet.send(oldest);
    }
  }
  bool forget(const Range& /*freed*/) noexcept override { return false; }

  std::deque<Dispatch> dispatches;
};

}  // namespace

Words::Words(Device& device, size_t count, uint32_t seed)
    : expected(count), device_(device), block_(device.allocator().allocate(bytes())) {
  try {
    reset(seed);
  } catch (...) {
    device.allocator().free(block_);
    throw;
  }
}

Words::~Words() { device_.allocator().free(block_); }

void Words::mix(const Words& other, int kernel, Route route) {
  launch_mix(other, kernel, route);
  expect_mix(other, kernel);
}

void Words::launch_mix(const Words& other, int kernel, Route route) const {
  static const char* const kSource = add_source(kMix);
  const Range target = Range::of(address(), bytes());
  const auto groups = (std::ssize(expected) + kDefaultWorkgroupSize - 1) / kDefaultWorkgroupSize;
  Launch launch(device_, kSource);
  launch.define("KERNEL", kernel).writes(target).reads(Range::of(other.address(), bytes()));
  launch.push(static_cast<uint32_t>(expected.size()));
  if (route == Route::Split) launch.computes(1e16);
  if (route == Route::LongParameters) {
    for (size_t size = 0; size < Dispatch::kMostPushedBytes; size += 4) launch.push<uint32_t>(0);
  }
  if (route == Route::Held) {
    const bool is_held = device_.stream().with_pending([&](auto& pending, Outlet& /*outlet*/) {
      if (!pending) pending = std::make_unique<Queue>();
      static_cast<Queue&>(*pending).dispatches.push_back(launch.finish(groups));
      return true;
    });
    if (!is_held) launch.dispatch(groups);
  } else {
    launch.dispatch(groups);
  }
}

void Words::expect_mix(const Words& other, int kernel) {
  for (size_t index = 0; index < expected.size(); ++index) {
    expected[index] = expected[index] * 3 + other.expected[index] + kernel;
  }
}

void Words::reset(uint32_t seed) {
  std::vector<uint32_t> words(expected.size());
  for (uint32_t& word : words) word = seed = seed * 1664525 + 1013904223;
  upload(device_, address(), words.data(), bytes());
  expected = std::move(words);
}

bool Words::is_right() const {
  std::vector<uint32_t> actual(expected.size());
  download(device_, actual.data(), address(), bytes());
  return actual == expected;
}

}  // namespace hekla::gpu
