#include "kernels/foreach/foreach.h"

#include <cmath>

namespace hekla::kernels {

void map_rows(const Table& table, MapFunction function, int lists,
              const std::optional<View>& shared, bool has_scalar) {
  table.run("kernels/foreach/elementwise.glsl", [&](gpu::Launch& launch) {
    launch.define("FUNCTIONS", function.file)
        .define("FUNCTION", function.name)
        .define("LISTS", lists)
        .define("HAS_SHARED", shared.has_value())
        .define("HAS_SCALAR", has_scalar)
        .reads(shared ? gpu::Range(*shared) : gpu::Range());
    if (shared) launch.define("SHARED_TYPE", glsl_name(shared->dtype));
  });
}

void norm_rows(gpu::Device& device, DType dtype, std::span<const NormRow> rows, double order) {
  const DType partial_type = value_type(dtype);
  Table chunks(device, dtype);
  Table totals(device, partial_type);
  totals.give_each_row_one_workgroup();

  int64_t partial_count = 0;
  for (const NormRow& row : rows) partial_count += chunks.chunks_of(row.count);
  const Temporary partials(device, partial_type, {partial_count});
  gpu::Address next = partials.view().address;
  for (const NormRow& row : rows) {
    const int64_t count = chunks.chunks_of(row.count);
    const int64_t bytes = count * size_of(partial_type);
    chunks.row(row.count).reads(row.input).writes(next, bytes);
    totals.row(count).reads(next).writes(row.output, size_of(dtype));
    next += bytes;
  }

  for (const bool is_last : {false, true}) {
    (is_last ? totals : chunks).run("kernels/foreach/norm.glsl", [&](gpu::Launch& launch) {
      launch.define("ORDER", std::isinf(order) ? 0 : static_cast<int>(order))
          .define("IS_LAST", is_last)
          .define("OUTPUT", glsl_name(is_last ? dtype : partial_type))
          .push<uint64_t>(0);
    });
  }
}

void unscale_rows(const Table& table, const View& factor, const View& flag) {
  table.run("kernels/foreach/unscale.glsl",
            [&](gpu::Launch& launch) { launch.reads(factor).writes(flag); });
}

}  // namespace hekla::kernels
