#include "kernels/reduce/reduce.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "gpu/launch.h"
#include "kernels/fusion/defer.h"
#include "kernels/fusion/library.h"

namespace hekla::kernels {
namespace {

// Below this a launch costs more than its memory traffic, so one scalar variant serves all layouts.
constexpr int64_t kFewestPackedElements = 2048;
constexpr int64_t kFewestFillingElements = int64_t{1} << 15;
// Whole vectors that a thread loads at once.
constexpr int kWideSlots = 4;
// Across slices each component has a state of its own, in registers and then in shared memory.
constexpr int64_t kMostColumns = 4;
// In a shorter slice, the vectors at its two ends would be too large a share.
constexpr int64_t kShortestRaggedSlice = 2048;

// The KIND_n values of slices.glsl.
enum Kind : uint8_t { kVector, kBroadcast, kAbsent };

Dims pick(const Dims& values, Axes axes, bool reduced) {
  Dims picked;
  for (int dim = 0; dim < static_cast<int>(values.size()); ++dim) {
    if (axes.has(dim) == reduced) picked.push_back(values[dim]);
  }
  return picked;
}

const View* pointer_to(const OptionalView& view) { return view ? &*view : nullptr; }

}  // namespace

Reduce::Reduce(const ReduceFunction& function, DType common, const View& input, Axes axes)
    : function_(function),
      common_(common),
      sizes_(input.sizes),
      axes_(axes),
      early_inputs_(1),
      inputs_(1),
      kept_(pick(input.sizes, axes, false)),
      reduced_(pick(input.sizes, axes, true)) {
  add_elementwise(&input, false);
}

Reduce& Reduce::input(const OptionalView& view) {
  ++early_inputs_;
  return late_input(view);
}

Reduce& Reduce::late_input(const OptionalView& view) {
  ++inputs_;
  return add_elementwise(pointer_to(view), false);
}

Reduce& Reduce::output(const OptionalView& view) {
  rewrites_ = view.has_value();
  return add_elementwise(pointer_to(view), true);
}

Reduce& Reduce::given(const OptionalView& view) { return add_per_slice(view, false); }
Reduce& Reduce::result(const OptionalView& view) { return add_per_slice(view, true); }

Reduce& Reduce::scalar(Scalar value) {
  scalars_.push_back(value.bits(common_));
  return *this;
}

Reduce& Reduce::same_as(MapFunction function, std::initializer_list<double> defaults) {
  map_ = function;
  defaults_ = defaults;
  return *this;
}

void Reduce::add(const View* view, const Dims& strides, bool is_written) {
  kept_.add(strides);
  if (view == nullptr) {
    operands_.push_back({{}, common_, false, false});
    return;
  }
  operands_.push_back({*view, view->dtype, true, is_written});
  if (device_ == nullptr && is_written && !view->empty()) device_ = &view->device();
}

Reduce& Reduce::add_elementwise(const View* view, bool is_written) {
  const Dims strides = view != nullptr ? view->expand(sizes_).strides : Dims(sizes_.size(), 0);
  reduced_.add(pick(strides, axes_, true));
  add(view, pick(strides, axes_, false), is_written);
  return *this;
}

Reduce& Reduce::add_per_slice(const OptionalView& view, bool is_written) {
  Dims strides = view ? view->expand(view->sizes).strides : Dims(kept_.sizes.size(), 0);
  if (strides.size() == sizes_.size()) strides = pick(strides, axes_, false);
  add(pointer_to(view), strides, is_written);
  return *this;
}

Workload Reduce::workload() const {
  const int64_t step_within = std::abs(reduced_.strides[0][0]);
  const int64_t step_across = std::abs(kept_.strides[0][0]);
  const bool is_across = step_across != 0 && (reduced_.sizes[0] == 1 || step_across < step_within);
  const Indexer& inner = is_across ? kept_ : reduced_;
  const Indexer& outer = is_across ? reduced_ : kept_;
  const bool is_small = kept_.count() * reduced_.count() < kFewestPackedElements;

  int64_t vector_width = is_small ? 1 : (is_across ? kMostColumns : kVectorBytes);
  const auto keep_dividing = [&](int64_t value) {
    while (value % vector_width != 0) vector_width /= 2;
  };
  keep_dividing(inner.sizes[0]);
  for (int index = 0; index < element_operands(); ++index) {
    const Dims& strides = inner.strides[index];
    if (strides[0] == 0 && !operands_[index].is_written) continue;
    const int64_t size = size_of(operands_[index].dtype);
    vector_width = strides[0] == 1 ? std::min(vector_width, kVectorBytes / size) : 1;
    keep_dividing(static_cast<int64_t>(operands_[index].range.origin) / size);
    std::for_each(strides.begin() + 1, strides.end(), keep_dividing);
    std::ranges::for_each(outer.strides[index], keep_dividing);
  }
  // Eight-byte states would overflow shared memory.
  if (is_across && size_of(common_) == 8) vector_width = std::min<int64_t>(vector_width, 2);
  const bool is_narrow = vector_width * size_of(operands_[0].dtype) < kVectorBytes;
  int64_t slots = is_narrow && !is_small ? 2 * kWideSlots : kWideSlots;
  // Work that cannot fill the device takes as long as one thread does.
  if (!is_across && kept_.count() * reduced_.count() < kFewestFillingElements) {
    slots = std::min(
        slots, power_above(divide_up(reduced_.count(), vector_width * gpu::kDefaultWorkgroupSize)));
  }
  return {.slices = kept_.count(),
          .length = reduced_.count(),
          .adjacent_slices = is_across ? kept_.sizes[0] : 1,
          .vector_width = static_cast<int>(vector_width),
          .slots = static_cast<int>(std::max<int64_t>(slots, 1)),
          .gathers = function_.fields > 0,
          .rewrites = rewrites_,
          .is_heavy = function_.is_heavy};
}

// The vectors' length if each slice is dense, and starts at the same component in every operand.
int Reduce::ragged_width() const {
  if (!function_.has_neutral || !rewrites_ || reduced_.sizes.size() != 1 ||
      reduced_.sizes[0] < kShortestRaggedSlice ||
      kept_.count() * reduced_.count() < kFewestPackedElements) {
    return 1;
  }
  int64_t vector_width = kVectorBytes;
  for (int index = 0; index < element_operands(); ++index) {
    const Operand& operand = operands_[index];
    if (!operand.is_present) continue;
    if (reduced_.strides[index][0] != 1 || operand.range.origin % kVectorBytes != 0 ||
        !std::ranges::equal(kept_.strides[index], kept_.strides[0])) {
      return 1;
    }
    vector_width = std::min(vector_width, kVectorBytes / size_of(operand.dtype));
  }
  return static_cast<int>(vector_width);
}

int64_t Reduce::state_bytes(IndexWidth width) const {
  return function_.fields * (size_of(common_) == 8 || width.is_wide() ? 8 : 4);
}

void Reduce::run() {
  if (device_ == nullptr || kept_.count() == 0) return;
  kept_.sort().merge();
  if (!function_.tracks_position) reduced_.sort();
  reduced_.merge();
  const IndexWidth width(kept_.largest_index() + reduced_.largest_index());
  Workload work = workload();
  if (const int vector_width = ragged_width();
      work.adjacent_slices == 1 && vector_width > 2 * work.vector_width) {
    is_ragged_ = true;
    work.vector_width = vector_width;
    work.length += vector_width - 1;
    work.slots = kWideSlots;
  }
  const Tiling tiling = choose_tiling(work, device_->capabilities());
  if (function_.fields == 0 || tiling.parts == 1) {
    const Source source = function_.fields == 0 ? Source::Nothing : Source::Elements;
    launch({.source = source, .rewrites = rewrites_}, tiling, width);
    return;
  }

  // A state for each part of each slice, then room for one more for each slice.
  const int64_t bytes = kept_.count() * state_bytes(width);
  const Temporary scratch(*device_, DType::UInt8, {tiling.parts + 1, bytes});
  const gpu::Range parts = scratch.view().narrow(0, 0, tiling.parts);
  launch({.source = Source::Elements, .states_written = parts}, tiling, width);

  Stage last{Source::States, parts, tiling.parts, {}, rewrites_};
  const Tiling merging = tiling_for_states(kept_.count(), tiling.parts);
  if (rewrites_ && !merges_while_rewriting(tiling)) {
    const gpu::Range merged = scratch.view().select(0, tiling.parts);
    launch({Source::States, parts, tiling.parts, merged, false}, merging, width);
    last.states_read = merged;
    last.parts_read = 1;
  }
  launch(last, rewrites_ ? tiling : merging, width);
}

void Reduce::launch(const Stage& stage, const Tiling& tiling, IndexWidth width) const {
  const bool stores_states = !stage.states_written.empty();
  const bool reads_elements = stage.source == Source::Elements || stage.rewrites;
  gpu::Launch launch(*device_, "kernels/reduce/reduce.glsl", tiling.workgroup_size);
  launch.define("FUNCTIONS", function_.file)
      .define(function_.name, 1)
      .define("COMMON", glsl_name(common_))
      .define("SOURCE", static_cast<int>(stage.source))
      .define("STORES_STATES", stores_states)
      .define("REWRITES", stage.rewrites)
      .define("STATE_BYTES", state_bytes(width))
      .define("EARLY_INPUTS", early_inputs_)
      .define("INPUTS", inputs_)
      .define("ELEMENT_OPERANDS", element_operands())
      .define("OPERANDS", operands_.size())
      .define("SCALARS", scalars_.size())
      .define("KEPT_RANK", kept_.kernel_rank())
      .define("REDUCED_RANK", reduced_.kernel_rank())
      .define("VECTOR_WIDTH", tiling.vector_width)
      .define("RAGGED", is_ragged_ && reads_elements)
      .define("COLUMNS", tiling.columns)
      .define("SLOTS", tiling.slots);
  width.define(launch);

  const Indexer& inner = tiling.columns > 1 ? kept_ : reduced_;
  for (int index = 0; index < static_cast<int>(operands_.size()); ++index) {
    const Operand& operand = operands_[index];
    const bool is_touched = index < element_operands()
                                ? reads_elements && (index < early_inputs_ || stage.rewrites)
                                : !(operand.is_written && stores_states);
    const gpu::Range range = is_touched ? operand.range : gpu::Range{};
    operand.is_written ? launch.writes(range) : launch.reads(range);
    launch.define("TYPE", glsl_name(operand.dtype), index);
    if (index >= inputs_) continue;
    const Kind kind =
        tiling.vector_width > 1 && inner.strides[index][0] == 0 ? kBroadcast : kVector;
    launch.define("KIND", int{operand.is_present ? kind : kAbsent}, index);
  }
  launch.reads(stage.states_read).writes(stage.states_written);
  for (const uint64_t bits : scalars_) launch.push(bits);
  width.push(launch, kept_.count());
  width.push(launch, reduced_.count());
  width.push(launch, tiling.part_length);
  width.push_divisor(launch, tiling.tiles);
  launch.push(static_cast<int32_t>(stage.parts_read))
      .push(static_cast<int32_t>(tiling.parts))
      .push<int32_t>(tiling.team_shift)
      .push<int32_t>(tiling.team_bits);
  kept_.push(launch, width);
  reduced_.push(launch, width);
  const int64_t items = kept_.count() * (reads_elements ? reduced_.count() : stage.parts_read);
  launch.computes(static_cast<double>(items) * function_.operations);
  const int64_t groups = tiling.tiles * tiling.parts;
  const bool has_whole_slices =
      stage.source == Source::Elements && !stores_states && tiling.team_shift == 0 &&
      tiling.columns == 1 && reduced_.count() > 1 && fusion::is_fusable_reduction(function_.file);
  if (!is_ragged_ && !width.is_wide() && (has_whole_slices || map_.file != nullptr)) {
    defer(launch, tiling);
  } else if (stage.rewrites && !is_ragged_ && value_type(common_) == DType::Float32) {
    const Operand& output = operands_[inputs_];
    fusion::dispatch_producer(launch, groups, output.range, output.dtype, product(sizes_),
                              tiling.vector_width);
  } else {
    launch.dispatch(groups);
  }
}

void Reduce::defer(gpu::Launch& launch, const Tiling& tiling) const {
  Dims sizes;
  for (const Indexer* part : {&kept_, &reduced_}) {
    for (int dim = part->rank() - 1; dim >= 0; --dim) sizes.push_back(part->sizes[dim]);
  }
  Indexer all(sizes);
  const auto add = [&](int index) {
    Dims& strides = all.strides.emplace_back(
        index < element_operands() ? reduced_.strides[index] : Dims(reduced_.sizes.size(), 0));
    for (const int64_t stride : kept_.strides[index]) strides.push_back(stride);
  };
  const bool is_map = map_.file != nullptr;
  // A map's output comes first.
  const auto operand_at = [&](int place) { return is_map && place < 2 ? 1 - place : place; };
  for (int place = 0; place < std::ssize(operands_); ++place) add(operand_at(place));
  if (is_map) all.sort().merge();

  fusion::Description description(
      is_map ? fusion::Operation{.file = map_.file, .function = map_.name, .common = common_}
             : fusion::Operation{.vector_width = tiling.vector_width,
                                 .kind = fusion::Kind::Reduction,
                                 .common = common_,
                                 .reduced_rank = static_cast<int16_t>(reduced_.rank()),
                                 .early_inputs = static_cast<int16_t>(early_inputs_),
                                 .inputs = static_cast<int16_t>(inputs_),
                                 .element_operands = static_cast<int16_t>(element_operands())},
      all.sizes);
  for (int place = 0; place < std::ssize(operands_); ++place) {
    using enum fusion::Role;
    const Operand& operand = operands_[operand_at(place)];
    if (is_map && !operand.is_present) {
      description.add_constant(common_, Scalar(defaults_[place - 2]).bits(common_));
    } else {
      description.add(!operand.is_present ? Absent : (operand.is_written ? Written : Read),
                      operand.dtype, operand.range, all.strides[place]);
    }
  }
  for (size_t index = 0; is_map && index < scalars_.size(); ++index) {
    description.add_constant(common_, scalars_[index]);
  }
  description.dispatch(launch, tiling.tiles * tiling.parts);
}

}  // namespace hekla::kernels
