// Launches the kernels of this folder. The host half of matrix.glsl.
#pragma once

#include <cstdint>

#include "gpu/launch.h"
#include "kernels/linalg/core/matrix.h"

namespace hekla::kernels::linalg {

// The sides of the squares that a workgroup holds in shared memory. Three must fit in 32 KiB. The
// small one lets a core hold more matrices at once.
inline constexpr int kSmallTile = 16;
inline constexpr int kLargeTile = 32;

// Blocks of this many columns make the products of a large factorisation deep enough to be bound
// by arithmetic, at the price of more launches.
inline constexpr int64_t kWideBlock = 256;

// The tile for work on `size` rows or columns of such numbers.
constexpr int tile_for(const Matrix& model, int64_t size) {
  return size <= kSmallTile || model.number_bytes() > 8 ? kSmallTile : kLargeTile;
}

// The columns that one step of a blocked factorisation takes, of `size` in all.
constexpr int64_t block_for(const Matrix& model, int64_t size) {
  return size > 4 * kWideBlock ? kWideBlock : tile_for(model, size);
}

// The workgroups for each matrix of a kernel that uses elements.glsl.
constexpr int64_t element_groups(const Matrix& matrix) {
  return divide_up(matrix.rows * matrix.columns, kLargeTile * kLargeTile / 4);
}

class Kernel {
 public:
  // Defines REAL and IS_COMPLEX from `model`, and TILE. By default a thread has up to four
  // elements of a tile.
  Kernel(const char* source, const Matrix& model, int tile = kLargeTile, int threads = 0);

  Kernel& define(const char* name, int64_t value);
  // Append a `Matrix` and an `int`.
  Kernel& reads(const Matrix& matrix);
  Kernel& writes(const Matrix& matrix);
  Kernel& push(int64_t value);

  // Appends `groups`, and runs that many workgroups for each matrix. `steps` estimates how many
  // times each passes over a tile, which keeps a dispatch clear of the watchdog.
  void run(int64_t groups, int64_t steps);

 private:
  Kernel& describe(const Matrix& matrix);

  gpu::Launch launch_;
  Matrix model_;
};

// Waits for the device, and tells whether any element of a dense Int32 matrix is not zero.
bool any_on_host(const Matrix& flags);

}  // namespace hekla::kernels::linalg
