// Device addresses, as the rest of the program sees them.
#pragma once

#include <cstdint>

namespace hekla::gpu {

// A Vulkan buffer address with a tag for its device in the top 16 bits. No host can dereference
// such a value, so a stray host read faults even where device memory is host memory.
using Address = uint64_t;

inline constexpr int kAddressBits = 48;
inline constexpr int64_t kFirstDeviceTag = 0x101;

constexpr Address tag_address(uint64_t vulkan_address, int device) {
  return (vulkan_address & ((uint64_t{1} << kAddressBits) - 1)) |
         (static_cast<uint64_t>(kFirstDeviceTag + device) << kAddressBits);
}

// Stands for a block that is larger than the driver's cap, and has no memory behind it.
inline constexpr Address kUnbackedBit = Address{1} << 62;

// Negative for a host pointer, and beyond every device for an unbacked one.
constexpr int device_of(Address address) {
  return static_cast<int>(static_cast<int64_t>(address >> kAddressBits) - kFirstDeviceTag);
}

// Raises, and names the cap, for an address in such a block.
void refuse_if_unbacked(Address address);

struct Buffer;

// A place in a buffer, as transfer commands need it.
struct Location {
  const Buffer* buffer = nullptr;
  uint64_t offset = 0;
};

// The bytes that one operand of a launch may touch, and the address that the kernel is given.
struct Range {
  Address origin = 0;
  Address begin = 0;
  Address end = 0;

  static constexpr Range of(Address address, uint64_t bytes) {
    return {address, address, address + bytes};
  }
  static constexpr Range everything() { return {0, 0, UINT64_MAX}; }
  [[nodiscard]] constexpr bool empty() const { return begin == end; }
  [[nodiscard]] constexpr bool overlaps(const Range& other) const {
    return begin < other.end && other.begin < end;
  }
};

}  // namespace hekla::gpu
