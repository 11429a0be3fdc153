// Chooses how a pass of flash attention divides its work. flash.glsl explains the numbers.
#pragma once

#include <cstdint>

#include "kernels/attention/problem.h"

namespace hekla::kernels {

enum class FlashPass : uint8_t { Forward, QueryGradient, KeyGradient };

struct FlashTiling {
  bool is_on_matrix_units;
  int features;
  int subgroups;
  int share;
  int down;
  int block;
  int step;
  bool reuses_sums = false;
  int rows = 0;       // Of a workgroup's tile.
  int64_t tiles = 0;  // For each head.
  int64_t span = 0;   // The columns that a workgroup takes.
  int64_t spans = 1;
};

// The batch's items, or the sequences.
int64_t item_count(const Attention& attention);
FlashTiling choose_tiling(const Attention& attention, FlashPass pass);

}  // namespace hekla::kernels
