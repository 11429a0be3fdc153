#include "gpu/compiler/variant.h"

namespace hekla::gpu {

size_t Variant::hash() const {
  constexpr uint64_t kMultiplier = 0x9e3779b97f4a7c15;
  uint64_t state = reinterpret_cast<uint64_t>(source) + static_cast<uint64_t>(workgroup_size);
  for (const Definition& each : definitions) {
    state = (state ^ (state >> 29)) * kMultiplier + reinterpret_cast<uint64_t>(each.name) +
            reinterpret_cast<uint64_t>(each.text) * 31 + static_cast<uint64_t>(each.number);
  }
  return state;
}

std::string Variant::describe() const {
  std::string line = source;
  for (const Definition& each : definitions) line += " " + each.macro() + "=" + each.value();
  return line;
}

}  // namespace hekla::gpu
