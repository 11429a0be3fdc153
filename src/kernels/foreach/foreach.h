// Elementwise functions and norms of many tensors at once.
#pragma once

#include <optional>
#include <span>

#include "kernels/elementwise/elementwise.h"
#include "kernels/foreach/table.h"

namespace hekla::kernels {

// The function's arguments are the first `lists` columns, the one element of `shared`, and with
// `has_scalar` the row's scalar. The result goes to the next column or, without one, to the first.
void map_rows(const Table& table, MapFunction function, int lists,
              const std::optional<View>& shared, bool has_scalar);

struct NormRow {
  gpu::Address input;
  int64_t count;
  gpu::Address output;
};

// `order` is 1, 2 or infinity.
void norm_rows(gpu::Device& device, DType dtype, std::span<const NormRow> rows, double order);

// Multiplies the only column by the float32 `factor`, and sets the float32 `flag` to 1 if an
// element was not finite.
void unscale_rows(const Table& table, const View& factor, const View& flag);

}  // namespace hekla::kernels
