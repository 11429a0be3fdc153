// Describes one run of a kernel: its variant, its parameters and the memory that it touches.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "gpu/compiler/variant.h"
#include "gpu/support/address.h"
#include "gpu/support/caller.h"
#include "gpu/support/capabilities.h"
#include "gpu/support/fixed_vector.h"

namespace hekla::gpu {

class Device;

// What it takes to find an element's place, and to load or store it.
inline constexpr double kOperationsPerAccess = 8;

struct Access {
  Range range;
  bool writes;
};

// A result that later operations may join the making of. `kind` tells dtypes apart. A program is a
// generated kernel, which not every kernel can take, and which must be the only follower.
struct Opening {
  Range result;
  int kind;
  bool is_for_program = false;
};

// This thread's launches carry the tag into profiles.
void set_launch_tag(uint64_t tag);
uint64_t launch_tag();

// Parameters are appended in the order of the kernel's `struct Parameters`, each aligned to its own
// size, as GLSL's scalar layout has them. Up to 240 bytes travel as push constants, and more in a
// buffer; the kernel's text is the same for both.
class Launch {
 public:
  static constexpr size_t kMostParameterBytes = 8192;
  static constexpr size_t kMostAccesses = 256;
  // The push constants that gpu/compiler/parameters.glsl puts ahead of the parameters.
  static constexpr size_t kHeaderBytes = 16;
  static constexpr size_t kMostPushedBytes = 256 - kHeaderBytes;

  // `workgroup_size` is a multiple of the subgroup size, and the kernel's WORKGROUP_SIZE.
  Launch(Device& device, const char* source, int workgroup_size = kDefaultWorkgroupSize);
  Launch(const Launch& other);
  Launch& operator=(const Launch&) = delete;
  ~Launch() = default;

  // Each distinct set of definitions is compiled once. A suffix gives the macro NAME_suffix.
  Launch& define(const char* name, const char* text, int64_t suffix = -1) {
    variant_.definitions.push_back({name, suffix, text, 0});
    return *this;
  }
  Launch& define(const char* name, std::integral auto number, int64_t suffix = -1) {
    variant_.definitions.push_back({name, suffix, nullptr, static_cast<int64_t>(number)});
    return *this;
  }

  // Append a uint64_t address, and declare the access that barriers are derived from. `writes`
  // covers reading too. An empty range passes a null address.
  Launch& reads(const Range& range) { return operand(range, false); }
  Launch& writes(const Range& range) { return operand(range, true); }

  // Appends a 4- or 8-byte number. Spell the type out where it is not evident: push<int32_t>(n).
  template <class T>
    requires std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8)
  Launch& push(T value) {
    align(sizeof(T));
    if (size_ + sizeof(T) > kMostParameterBytes) raise_too_many_parameters();
    std::memcpy(parameters_.data() + size_, &value, sizeof(T));
    size_ += sizeof(T);
    return *this;
  }
  // Pads to a multiple of `bytes`: needed around a GLSL struct that has 8-byte members.
  Launch& align(size_t bytes) {
    size_ = (size_ + bytes - 1) & ~(bytes - 1);
    return *this;
  }

  // With the bytes touched, the arithmetic gives the launch's time. That decides when work is
  // submitted, and where a dispatch is split. Operations on doubles count as one each.
  Launch& computes(double operations) {
    operations_ = operations;
    return *this;
  }
  Launch& computes(int64_t items, double operations_for_each) {
    return computes(static_cast<double>(items) * operations_for_each);
  }
  Launch& on_matrix_units() {
    is_on_matrix_units_ = true;
    return *this;
  }
  // In place of the device's current capabilities.
  Launch& plans_by(const Capabilities& capabilities) {
    variant_.device = &capabilities;
    return *this;
  }

  // Builds the kernel now. False if the driver refuses it; a lack of memory raises.
  [[nodiscard]] bool can_be_built() const;

  // Records `groups` workgroups, which the kernel tells apart by group_index(). Zero does nothing.
  void dispatch(int64_t groups);

  // The same for a kernel that stores every element of a result once. It is held back until the
  // next command, so that operations on that result can join it.
  void dispatch_open(int64_t groups, const Opening& opening);
  // In place of a dispatch, joins the launch that is held for this result, if there is one with
  // room. Its kernel then has FOLLOWERS and, numbered by suffix, each follower's definitions. Their
  // parameters, which must be 8 bytes each, are its `follower_words`.
  [[nodiscard]] bool follow(const Opening& opening);

  [[nodiscard]] Device& device() const { return device_; }

 private:
  friend class HeldLaunch;
  friend class Recorder;

  Launch& operand(const Range& range, bool writes);
  [[noreturn]] static void raise_too_many_parameters();

  Device& device_;
  Variant variant_;
  FixedVector<Access, kMostAccesses> accesses_;
  double operations_ = 0;
  bool is_on_matrix_units_ = false;
  uint64_t tag_ = launch_tag();
  Caller caller_ = current_caller();
  size_t size_ = 0;
  std::array<std::byte, kMostParameterBytes> parameters_;
};

}  // namespace hekla::gpu
