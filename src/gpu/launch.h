// Describes one run of a kernel: its variant, its parameters and the memory that it touches.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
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
  // Goes on from a launch that has been finished, to fuse others with it.
  Launch(Device& device, const Dispatch& dispatch) : device_(device), dispatch_(dispatch) {}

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
  // covers reading too. An empty range passes a null address. `shift` bytes are added to the
  // address, which may then lie anywhere.
  Launch& reads(const Range& range, int64_t shift = 0) { return operand(range, false, shift); }
  Launch& writes(const Range& range, int64_t shift = 0) { return operand(range, true, shift); }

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

  // Gives what that would record.
  const Dispatch& finish(int64_t groups);
  [[nodiscard]] const Dispatch& contents() const { return dispatch_; }
  // The value of a definition, or zero.
  [[nodiscard]] int64_t number(std::string_view name) const;

  // These change a launch that has been finished.
  Launch& named(const char* operator_name) {
    dispatch_.operator_name = operator_name;
    return *this;
  }
  // Keeps only who asked for it, and the capabilities that it was planned by.
  Launch& restart(const char* source);
  Launch& forget_accesses() {
    dispatch_.accesses.clear();
    return *this;
  }
  // The parameter stays, but the kernel must not use it.
  Launch& forget_access(const Range& range);
  // Makes it write `to` in place of `from`.
  Launch& redirect(const Range& from, const Range& to);
  // The next `words` parameters, of 8 bytes each, are the kernel's `epilogue_words`.
  Launch& extend(size_t words, double operations);
  // Extends it by another's parameters, and declares what that one accesses.
  Launch& append(const Dispatch& other);

  [[nodiscard]] Device& device() const { return device_; }

 private:
  Launch& operand(const Range& range, bool writes, int64_t shift);

  Device& device_;
  Dispatch dispatch_;
};

}  // namespace hekla::gpu
