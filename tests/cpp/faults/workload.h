// Work whose result shows any launch that is dropped, repeated or out of order.
#pragma once

#include <cstdint>
#include <vector>

#include "gpu/device.h"

namespace hekla::gpu {

// The ways through the stream that a launch can take.
enum class Route : uint8_t { Plain, Held, Split, LongParameters };

// 32-bit words on a device, and the host's account of what they should be.
class Words {
 public:
  Words(Device& device, size_t count, uint32_t seed);
  ~Words();
  Words(const Words&) = delete;
  Words& operator=(const Words&) = delete;

  // Makes each word 3 × itself + the other's + `kernel`. Each value of `kernel` is a variant.
  void mix(const Words& other, int kernel = 0, Route route = Route::Plain);
  // The halves of `mix`.
  void launch_mix(const Words& other, int kernel = 0, Route route = Route::Plain) const;
  void expect_mix(const Words& other, int kernel = 0);

  // Uploads new words.
  void reset(uint32_t seed);
  [[nodiscard]] bool is_right() const;

  [[nodiscard]] Address address() const { return block_->address; }
  [[nodiscard]] uint64_t bytes() const { return expected.size() * sizeof(uint32_t); }

  std::vector<uint32_t> expected;

 private:
  Device& device_;
  Allocator::Block* block_;
};

}  // namespace hekla::gpu
