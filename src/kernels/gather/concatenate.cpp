#include "kernels/gather/concatenate.h"

#include <algorithm>
#include <array>

#include "gpu/launch.h"
#include "kernels/core/indexing.h"
#include "kernels/elementwise/copy.h"
#include "kernels/fusion/defer.h"

namespace hekla::kernels {
namespace {

// With this many units the device is full, and each thread takes several to keep more loads in
// flight.
constexpr int64_t kFewestUnrolledUnits = int64_t{1} << 19;

// A smaller copy stays in the cache, where scattered reads cost little.
constexpr int64_t kFewestTransposedElements = int64_t{1} << 15;

// A larger piece takes longer than a launch does, and has one of its own, which moves vectors.
constexpr int64_t kMostAlikeElements = int64_t{1} << 18;

int units_for_each_thread(int64_t units, int64_t unit) {
  return units < kFewestUnrolledUnits ? 1 : (unit > 8 ? 2 : (unit > 2 ? 4 : 8));
}

// The operands of concatenate_few.glsl's indexer, in elements.
struct Joining {
  Indexer indexer;
  int dim;
  gpu::FixedVector<int64_t, kFewPieces> lengths;
};

Joining lay_out(const View& output, int dim, std::span<const View> inputs) {
  Dims along(output.sizes.size(), 0);
  along[dim] = 1;
  Joining joining{Indexer(output.sizes)};
  auto& [indexer, joined, lengths] = joining;
  indexer.add(output.strides).add(along);
  for (const View& input : inputs) {
    indexer.add(input.strides);
    lengths.push_back(input.sizes[dim]);
  }
  indexer.sort().merge();
  joined = static_cast<int>(std::ranges::find(indexer.strides[1], 1) - indexer.strides[1].begin());
  // A piece of one slice has any stride, so it gets the one that is most use.
  const auto following = [&](const Dims& strides) {
    return joined == 0 ? 1 : strides[joined - 1] * indexer.sizes[joined - 1];
  };
  bool merges = joined > 0 && indexer.strides[0][joined] == following(indexer.strides[0]);
  for (size_t piece = 0; piece < lengths.size(); ++piece) {
    Dims& strides = indexer.strides[piece + 2];
    if (lengths[piece] == 1) strides[joined] = following(strides);
    merges &= strides[joined] == following(strides);
  }
  if (merges) {
    for (int64_t& length : lengths) length *= indexer.sizes[joined - 1];
    indexer.sizes[joined - 1] *= indexer.sizes[joined];
    indexer.erase(joined--);
    indexer.strides[1][joined] = 1;
  }
  return joining;
}

// The most elements that every operand moves as one. Zero if some are not dense.
int64_t unit_of(const Joining& joining, const View& output, std::span<const View> inputs) {
  const Indexer& indexer = joining.indexer;
  int64_t bits = widest_vector(output.dtype) | indexer.sizes[0];
  for (size_t operand = 0; operand < indexer.strides.size(); ++operand) {
    if (operand == 1) continue;
    const Dims& strides = indexer.strides[operand];
    if (strides[0] != 1) return 0;
    for (int dim = 1; dim < indexer.rank(); ++dim) bits |= strides[dim];
    bits |= static_cast<int64_t>((operand == 0 ? output : inputs[operand - 2]).address) /
            size_of(output.dtype);
    if (operand > 1 && joining.dim == 0) bits |= joining.lengths[operand - 2];
  }
  return bits & -bits;
}

}  // namespace

bool concatenate_few(const View& output, int dim, std::span<const View> inputs) {
  if (inputs.size() == 1) {
    copy(output, inputs[0]);
    return true;
  }
  const Joining joining = lay_out(output, dim, inputs);
  const int64_t dense_unit = unit_of(joining, output, inputs);
  if (dense_unit == 0 && output.numel() >= kFewestTransposedElements) return false;
  const int64_t unit = std::max<int64_t>(dense_unit, 1);
  const int64_t size = size_of(output.dtype);
  const IndexWidth width(joining.indexer.largest_index());

  Indexer in_units = joining.indexer;
  in_units.sizes[0] /= unit;
  in_units.strides[1][0] *= unit;
  for (size_t operand = 0; operand < in_units.strides.size(); ++operand) {
    for (int each = 1; operand != 1 && each < in_units.rank(); ++each) {
      in_units.strides[operand][each] /= unit;
    }
  }
  const int64_t units = in_units.count();
  const int units_per_thread = units_for_each_thread(units, unit * size);
  gpu::Launch launch(output.device(), "kernels/gather/concatenate_few.glsl");
  launch.define("UNIT_BYTES", unit * size)
      .define("UNITS_PER_THREAD", units_per_thread)
      .define("PIECES", inputs.size())
      .define("RANK", in_units.kernel_rank())
      .writes(output);
  width.define(launch);
  fusion::Description description(
      {.kind = fusion::Kind::Concatenation, .joined_dim = static_cast<int16_t>(joining.dim)},
      joining.indexer.sizes);
  description.add(fusion::Role::Written, output.dtype, output, joining.indexer.strides[0]);
  gpu::FixedVector<int64_t, kFewPieces + 1> starts{0};
  for (size_t piece = 0; piece < inputs.size(); ++piece) {
    const Dims& strides = joining.indexer.strides[piece + 2];
    const gpu::Range range = inputs[piece];
    description.add(fusion::Role::Read, output.dtype, range, strides, joining.lengths[piece]);
    launch.reads(range, -starts[piece] * strides[joining.dim] * size);
    starts.push_back(starts[piece] + joining.lengths[piece]);
  }
  starts.back() = units;
  for (const int64_t number : starts) width.push(launch, number);
  in_units.push(launch, width);
  launch.computes(units, 3 * gpu::kOperationsPerAccess);
  const int64_t groups = divide_up(units, int64_t{gpu::kDefaultWorkgroupSize} * units_per_thread);
  width.is_wide() ? launch.dispatch(groups) : description.dispatch(launch, groups);
  return true;
}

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
  const std::optional<Rows> rows = has_rows_ ? as_rows(input) : std::nullopt;
  // Rows share a launch only while no other piece comes between them.
  if (input.numel() <= kMostAlikeElements && (!rows || !alike_.empty())) {
    add_alike(input);
    skip(length);
  } else if (rows) {
    if (pieces_.size() == kMostPieces) skip(0);
    pieces_.push_back(*rows);
    added_ += length;
  } else {
    copy(output_.narrow(dim_, added_, length), input);
    skip(length);
  }
}

void Concatenation::add_alike(const View& input) {
  Alike* own = std::ranges::find_if(alike_, [&](const Alike& each) {
    return each.model.sizes == input.sizes && each.model.strides == input.strides;
  });
  if (own == alike_.end() && alike_.size() == kMostLayouts) flush_alike(*--own);
  if (own == alike_.end()) alike_.emplace_back();
  own->model = input;
  own->pieces.emplace_back(input, added_);
  if (own->pieces.size() == kMostPieces) flush_alike(*own);
}

void Concatenation::skip(int64_t length) {
  if (!pieces_.empty()) flush_rows();
  flushed_ = added_ += length;
}

void Concatenation::flush() {
  skip(0);
  for (Alike& each : alike_) flush_alike(each);
}

void Concatenation::flush_alike(Alike& alike) const {
  auto& [model, pieces] = alike;
  if (pieces.size() == 1) copy(output_.narrow(dim_, pieces[0].second, model.sizes[dim_]), model);
  if (pieces.size() <= 1) {
    pieces.clear();
    return;
  }
  // Threads follow the output as they would if the pieces were neighbours.
  Dims sizes = model.sizes;
  std::array strides{output_.strides, model.strides, Dims(sizes.size(), 0)};
  sizes.push_back(static_cast<int64_t>(pieces.size()));
  strides[0].push_back(model.sizes[dim_] * output_.strides[dim_]);
  strides[1].push_back(0);
  strides[2].push_back(1);
  Indexer indexer(sizes);
  indexer.add(strides[0]).add(strides[1]).add(strides[2]).sort().merge();
  indexer.strides[0][std::ranges::find(indexer.strides[2], 1) - indexer.strides[2].begin()] = 0;
  const IndexWidth width(std::max(indexer.largest_index(), output_.extent()));

  gpu::Launch launch(output_.device(), "kernels/gather/concatenate_alike.glsl");
  launch.define("ELEMENT", glsl_name(model.dtype))
      .define("PIECES", kMostPieces)
      .define("RANK", indexer.kernel_rank())
      .writes(output_);
  width.define(launch);
  pieces.resize(kMostPieces, {});
  for (const auto& [range, start] : pieces) launch.reads(range);
  for (const auto& [range, start] : pieces) width.push(launch, start * output_.strides[dim_]);
  pieces.clear();
  width.push(launch, indexer.count());
  indexer.push(launch, width);
  launch.computes(indexer.count(), 3 * gpu::kOperationsPerAccess);
  launch.dispatch(divide_up(indexer.count(), gpu::kDefaultWorkgroupSize));
}

void Concatenation::flush_rows() {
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
  const int units_per_thread = units_for_each_thread(units, unit);
  const IndexWidth width(static_cast<int64_t>(longest) / unit);

  gpu::Launch launch(output_.device(), "kernels/gather/concatenate.glsl");
  launch.define("UNIT_BYTES", unit)
      .define("UNITS_PER_THREAD", units_per_thread)
      .define("PIECES", kMostPieces);
  width.define(launch);
  width.push(launch, units);
  width.push_divisor(launch, target.length / unit);
  width.push(launch, target.stride / unit);
  launch.push(static_cast<int32_t>(pieces_.size())).writes(target.range);
  pieces_.resize(kMostPieces, {});
  int64_t column = 0;
  for (const Rows& piece : pieces_) {
    launch.reads(piece.range);
    width.push(launch, piece.stride / unit);
    width.push(launch, column);
    column += piece.length / unit;
  }
  pieces_.clear();
  launch.computes(units, 3 * gpu::kOperationsPerAccess);
  launch.dispatch(divide_up(units, int64_t{gpu::kDefaultWorkgroupSize} * units_per_thread));
}

}  // namespace hekla::kernels
