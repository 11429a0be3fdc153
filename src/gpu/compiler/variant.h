// Names one specialisation of a kernel without building a string.
#pragma once

#include <cstdint>
#include <string>

#include "gpu/support/capabilities.h"
#include "gpu/support/fixed_vector.h"

namespace hekla::gpu {

// `#define name value`. Every string is a literal, or lives as long, and is compared by address.
struct Definition {
  const char* name;
  int64_t suffix;    // When not negative, the macro is called name_suffix.
  const char* text;  // Null when the value is `number`.
  int64_t number;

  bool operator==(const Definition&) const = default;
  [[nodiscard]] std::string macro() const { return suffix < 0 ? name : join(name, "_", suffix); }
  [[nodiscard]] std::string value() const { return text != nullptr ? text : join(number); }
};

struct Variant {
  const char* source =
      nullptr;  // A path below src/, such as "kernels/elementwise/elementwise.glsl".
  int workgroup_size = 0;
  const Capabilities* device = nullptr;
  FixedVector<Definition, 80> definitions;

  bool operator==(const Variant&) const = default;
  [[nodiscard]] size_t hash() const;
  // The source and the definitions on one line, for errors and profiles.
  [[nodiscard]] std::string describe() const;
};

}  // namespace hekla::gpu
