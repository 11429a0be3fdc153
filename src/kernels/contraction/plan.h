// Chooses the kernel, the tile and the split of the sum for a contraction.
#pragma once

#include <cstdint>

#include "gpu/capabilities.h"
#include "kernels/contraction/precision.h"
#include "kernels/dtype.h"

namespace hekla::kernels {

enum class Method : uint8_t { MatrixUnits, Registers, Narrow };

struct ProductShape {
  int64_t batch;
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

// A workgroup's share of the result, and its division into parts: one for each subgroup on the
// matrix units, and one for each thread otherwise.
struct Tile {
  int rows;
  int columns;
  int depth;
  int part_rows;
  int part_columns;
  int stages;  // Copies in shared memory. A second saves a barrier in each step.

  [[nodiscard]] constexpr int parts() const {
    return (rows / part_rows) * (columns / part_columns);
  }
};

struct TilePlan {
  Tile tile;
  int64_t splits;
};

Method choose_method(const gpu::Capabilities& device, DType dtype, Precision precision,
                     int64_t rows, int64_t columns);
TilePlan choose_tile(const gpu::Capabilities& device, Method method, DType dtype,
                     const ProductShape& shape);

}  // namespace hekla::kernels
