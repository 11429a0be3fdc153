// The state of the counter-based random number generator.
#pragma once

#include <ATen/core/Generator.h>

#include <cstdint>
#include <optional>

#include "gpu/support/address.h"

namespace hekla::aten {

const at::Generator& default_generator(c10::DeviceIndex index);
at::Generator new_generator(c10::DeviceIndex index);

// A saved state is these 16 bytes, like that of a CUDA generator. DTensor edits them.
struct GeneratorState {
  uint64_t seed;
  uint64_t offset;
};

// The state that eager work draws from, which a capture leaves alone. Hold the generator's lock.
GeneratorState& eager_state(const at::Generator& generator);

struct RandomState {
  uint64_t seed;
  uint64_t offset;
  gpu::Range stored;  // In a graph, the seed and the start of the offsets are here.
};

// Returns the state of `generator`, or of the device's default, and moves its offset on by `count`.
RandomState reserve_random(const std::optional<at::Generator>& generator, c10::Device device,
                           uint64_t count);

}  // namespace hekla::aten
