// One run of a kernel, as a stream takes it. gpu/launch.h builds one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "gpu/compiler/variant.h"
#include "gpu/support/address.h"
#include "gpu/support/caller.h"
#include "gpu/support/error.h"
#include "gpu/support/fixed_vector.h"

namespace hekla::gpu {

struct Access {
  Range range;
  bool writes;
  uint32_t place = 0;  // Of its address, among the parameters' bytes.
};

// This thread's launches carry the tag into profiles.
void set_launch_tag(uint64_t tag);
uint64_t launch_tag();

// The bytes of a kernel's `struct Parameters`.
class ParameterBytes {
 public:
  static constexpr size_t kMost = 8192;

  // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init,modernize-use-equals-default): clearing or
  // copying the spare bytes would be slow.
  ParameterBytes() {}
  ParameterBytes(const ParameterBytes& other) { append(other.data(), other.size()); }
  // NOLINTEND(cppcoreguidelines-pro-type-member-init,modernize-use-equals-default)
  ParameterBytes& operator=(const ParameterBytes&) = delete;
  ~ParameterBytes() = default;

  void append(const void* bytes, size_t count) {
    if (size_ + count > kMost) raise_too_many();
    std::memcpy(bytes_.data() + size_, bytes, count);
    size_ += count;
  }
  void replace(size_t place, uint64_t word) {
    std::memcpy(bytes_.data() + place, &word, sizeof word);
  }
  void clear() { size_ = 0; }
  // `bytes` is a power of two.
  void align(size_t bytes) { size_ = (size_ + bytes - 1) & ~(bytes - 1); }

  [[nodiscard]] const std::byte* data() const { return bytes_.data(); }
  [[nodiscard]] size_t size() const { return size_; }

 private:
  [[noreturn]] static void raise_too_many();

  size_t size_ = 0;
  std::array<std::byte, kMost> bytes_;
};

struct Dispatch {
  static constexpr size_t kMostAccesses = 256;
  // The push constants that gpu/compiler/parameters.glsl puts ahead of the parameters.
  static constexpr size_t kHeaderBytes = 16;
  static constexpr size_t kMostPushedBytes = 256 - kHeaderBytes;

  Variant variant;
  uint32_t groups = 0;
  FixedVector<Access, kMostAccesses> accesses;
  double operations = 0;
  bool is_on_matrix_units = false;
  const char* operator_name = current_operator();
  uint64_t tag = launch_tag();
  Caller caller = current_caller();
  ParameterBytes parameters;
};

// How far the recording of a dispatch has come.
struct Progress {
  bool was_held = false;  // Its operator has returned.
  uint32_t next_group = 0;

  // Whether it is too late to raise and leave the dispatch undone.
  [[nodiscard]] bool is_owed() const { return was_held || next_group != 0; }
};

}  // namespace hekla::gpu
