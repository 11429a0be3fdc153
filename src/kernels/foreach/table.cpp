#include "kernels/foreach/table.h"

#include <algorithm>

#include "kernels/core/view.h"

namespace hekla::kernels {
namespace {

constexpr size_t kSettingsAccesses = 4;
// The length of Parameters::rows in table.glsl.
constexpr size_t kMostRows = 128;
// No launch has fewer, so that the rows never travel as push constants, which cannot hold them all.
constexpr size_t kFewestRows = 8;
constexpr double kOperationsPerElement = 60;  // In Adam's step, the longest.

}  // namespace

Table& Table::row(int64_t count, Scalar scalar) {
  rows_.push_back({count, scalar.bits(dtype_), true});
  return *this;
}

Table& Table::cell(gpu::Address address, int64_t bytes, bool writes) {
  Row& row = rows_.back();
  if (bytes < 0) {
    bytes = row.count * size_of(dtype_);
    row.is_aligned &= address % 16 == 0;
  }
  cells_.push_back({gpu::Range::of(address, bytes), writes});
  return *this;
}

int64_t Table::chunks_of(int64_t count) const {
  if (has_whole_rows_ || count == 0) return 1;
  return divide_up(count * size_of(dtype_), kChunkBytes);
}

void Table::run(const char* source, const std::function<void(gpu::Launch&)>& describe) const {
  if (rows_.empty()) return;
  const size_t columns = cells_.size() / rows_.size();
  const size_t most =
      std::min(kMostRows, (gpu::Dispatch::kMostAccesses - kSettingsAccesses) / columns);
  for (size_t first = 0; first < rows_.size(); first += most) {
    const size_t count = std::min(most, rows_.size() - first);
    gpu::Launch launch(*device_, source);
    launch.define("COMMON", glsl_name(dtype_))
        .define("COLUMNS", columns)
        .define("CHUNK", has_whole_rows_ ? int64_t{1} << 30 : kChunkBytes / size_of(dtype_));
    describe(launch);
    launch.align(8).push<uint32_t>(count);

    int64_t groups = 0;
    int64_t elements = 0;
    for (size_t index = first; index < first + count; ++index) {
      const Row& row = rows_[index];
      for (size_t column = 0; column < columns; ++column) {
        const gpu::Access& cell = cells_[index * columns + column];
        cell.writes ? launch.writes(cell.range) : launch.reads(cell.range);
      }
      launch.push(row.count).push(row.scalar).push<uint32_t>(groups).push<uint32_t>(row.is_aligned);
      groups += chunks_of(row.count);
      elements += row.count;
    }
    for (size_t word = count * (columns + 3); word < kFewestRows * (columns + 3); ++word) {
      launch.push<uint64_t>(0);
    }
    launch.computes(elements, kOperationsPerElement);
    launch.dispatch(groups);
  }
}

}  // namespace hekla::kernels
