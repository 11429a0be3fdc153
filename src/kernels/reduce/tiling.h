// How reductions share slices out among threads. teams.glsl is the other half.
#pragma once

#include <cstdint>

#include "gpu/support/capabilities.h"

namespace hekla::kernels {

struct Workload {
  int64_t slices;
  int64_t length;
  // How many slices lie side by side in memory. One if a slice's own elements do.
  int64_t adjacent_slices;
  int vector_width;  // Elements in a vector, which runs in whichever of those two directions is
                     // dense.
  int slots;         // Vectors that a thread loads at once.
  bool gathers;
  bool rewrites;
  bool is_heavy;  // Across slices, it takes so many registers that a core holds few threads.
};

// A team of 2^team_bits threads, 2^team_shift apart, takes one part of `columns` slices. A
// workgroup's teams make up a tile.
struct Tiling {
  int workgroup_size;
  int vector_width;
  int columns;
  int slots;
  int team_shift;
  int team_bits;
  int64_t tiles;
  int64_t parts;
  int64_t part_length;
};

Tiling choose_tiling(const Workload& work, const gpu::Capabilities& device);

// For the launch that merges the states of each slice's `parts` parts.
Tiling tiling_for_states(int64_t slices, int64_t parts);

// Whether there are so few states that each rewriting workgroup can merge them for itself.
bool merges_while_rewriting(const Tiling& tiling);

}  // namespace hekla::kernels
