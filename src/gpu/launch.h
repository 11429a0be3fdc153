// Describes one run of a kernel: its variant, its parameters and the memory that it touches.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gpu/stream/dispatch.h"
#include "gpu/support/capabilities.h"

namespace hekla::gpu {

class Device;

// What it takes to find an element's place, and to load or store it.
inline constexpr double kOperationsPerAccess = 8;

// Parameters are appended in the order of the kernel's `struct Parameters`, each aligned to its own
// size, as GLSL's scalar layout has them. Up to 240 bytes travel as push constants, and more in a
// buffer; the kernel's text is the same for both.
class Launch {
 public:
  // `workgroup_size` is a multiple of the subgroup size, and the kernel's WORKGROUP_SIZE.
  Launch(Device& device, const char* source, int workgroup_size = kDefaultWorkgroupSize);

  // Each distinct set of definitions is compiled once. A suffix gives the macro NAME_suffix.
  Launch& define(const char* name, const char* text, int64_t suffix = -1) {
    dispatch_.variant.definitions.push_back({name, suffix, text, 0});
    return *this;
  }
  Launch& define(const char* name, std::integral auto number, int64_t suffix = -1) {
    dispatch_.variant.definitions.push_back({name, suffix, nullptr, static_cast<int64_t>(number)});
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
    dispatch_.parameters.append(&value, sizeof(T));
    return *this;
  }
  // Pads to a multiple of `bytes`: needed around a GLSL struct that has 8-byte members.
  Launch& align(size_t bytes) {
    dispatch_.parameters.align(bytes);
    return *this;
  }

  // With the bytes touched, the arithmetic gives the launch's time. That decides when work is
  // submitted, and where a dispatch is split. Operations on doubles count as one each.
  Launch& computes(double operations) {
    dispatch_.operations = operations;
    return *this;
  }
  Launch& computes(int64_t items, double operations_for_each) {
    return computes(static_cast<double>(items) * operations_for_each);
  }
  Launch& on_matrix_units() {
    dispatch_.is_on_matrix_units = true;
    return *this;
  }
  // In place of the device's current capabilities.
  Launch& plans_by(const Capabilities& capabilities) {
    dispatch_.variant.device = &capabilities;
    return *this;
  }

  // Builds the kernel now. False if the driver refuses it; a lack of memory raises.
  [[nodiscard]] bool can_be_built() const;

  // Records `groups` workgroups, which the kernel tells apart by group_index(). Zero does nothing.
  void dispatch(int64_t groups);

  // The same for a kernel that stores every element of a result once. It is held back until the
  // next command, so that operations on that result can join it.
  void dispatch_held(int64_t groups, const EpilogueTarget& target);
  // In place of a dispatch, joins the launch that is held for this result, if there is one with
  // room. Its kernel then has EPILOGUES and, numbered by suffix, each epilogue's definitions. Their
  // parameters, which must be 8 bytes each, are its `epilogue_words`.
  [[nodiscard]] bool join_as_epilogue(const EpilogueTarget& target);

  [[nodiscard]] Device& device() const { return device_; }

 private:
  Launch& operand(const Range& range, bool writes);

  Device& device_;
  Dispatch dispatch_;
};

}  // namespace hekla::gpu
