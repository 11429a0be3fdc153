#include "kernels/gather/concatenate.h"

#include <algorithm>

#include "gpu/launch.h"
#include "kernels/core/indexing.h"
#include "kernels/elementwise/copy.h"

namespace hekla::kernels {
namespace {

// Every thread compares with this many pieces in turn. More are searched, from a buffer.
constexpr size_t kFewPieces = 4;
// With this many units the device is full, and each thread takes several to keep more loads in
// flight.
constexpr int64_t kFewestUnrolledUnits = int64_t{1} << 19;

}  // namespace

Concatenation::Concatenation(const View& output, int dim) : output_(output), dim_(dim) {
  for (int each = 0; each < output.rank(); ++each) order_.push_back(each);
  std::ranges::sort(order_, {}, [&](int each) { return output.strides[each]; });
  has_rows_ = as_rows(output).has_value();
}

std::optional<Concatenation::Rows> Concatenation::as_rows(const View& view) const {
  int64_t length = 1;
  int64_t count = 1;
  int64_t stride = 0;
  bool is_in_row = true;
  for (const int dim : order_) {
    if (view.sizes[dim] > 1) {
      if (!is_in_row && count == 1) stride = view.strides[dim];
      if (view.strides[dim] != (is_in_row ? length : count * stride)) return std::nullopt;
      (is_in_row ? length : count) *= view.sizes[dim];
    }
    if (dim == dim_) is_in_row = false;
  }
  return Rows{view, length * size_of(view.dtype), stride * size_of(view.dtype)};
}

void Concatenation::add(const View& input) {
  const int64_t length = input.sizes[dim_];
  if (const std::optional<Rows> rows = has_rows_ ? as_rows(input) : std::nullopt) {
    if (pieces_.size() == kMostPieces) flush();
    pieces_.push_back(*rows);
    added_ += length;
  } else {
    copy(output_.narrow(dim_, added_, length), input);
    skip(length);
  }
}

void Concatenation::skip(int64_t length) {
  flush();
  flushed_ = added_ += length;
}

void Concatenation::flush() {
  if (pieces_.empty()) return;
  const View part = output_.narrow(dim_, flushed_, added_ - flushed_);
  const Rows target = as_rows(part).value();
  const int64_t bytes = part.numel() * size_of(part.dtype);

  int64_t multiples = kVectorBytes;
  uint64_t longest = 0;
  const auto include = [&](const Rows& rows) {
    multiples |= static_cast<int64_t>(rows.range.origin) | rows.length | rows.stride;
    longest = std::max(longest, rows.range.end - rows.range.begin);
  };
  include(target);
  std::ranges::for_each(pieces_, include);
  const int64_t unit = multiples & -multiples;
  const int64_t units = bytes / unit;
  const int units_per_thread =
      units < kFewestUnrolledUnits ? 1 : (unit > 8 ? 2 : (unit > 2 ? 4 : 8));
  const bool is_few = pieces_.size() <= kFewPieces;
  const IndexWidth width(static_cast<int64_t>(longest) / unit);

  gpu::Launch launch(output_.device(), "kernels/gather/concatenate.glsl");
  launch.define("UNIT_BYTES", unit)
      .define("UNITS_PER_THREAD", units_per_thread)
      .define("PIECES", is_few ? kFewPieces : kMostPieces);
  width.define(launch);
  width.push(launch, units);
  width.push_divisor(launch, target.length / unit);
  width.push(launch, target.stride / unit);
  launch.push(static_cast<int32_t>(pieces_.size())).writes(target.range);
  pieces_.resize(is_few ? kFewPieces : kMostPieces, {});
  int64_t column = 0;
  for (const Rows& piece : pieces_) {
    launch.reads(piece.range);
    width.push(launch, piece.stride / unit);
    width.push(launch, column);
    column += piece.length / unit;
  }
  pieces_.clear();
  flushed_ = added_;
  launch.computes(units, 3 * gpu::kOperationsPerAccess);
  launch.dispatch(divide_up(units, int64_t{gpu::kDefaultWorkgroupSize} * units_per_thread));
}

}  // namespace hekla::kernels
