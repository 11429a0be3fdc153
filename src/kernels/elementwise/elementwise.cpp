#include "kernels/elementwise/elementwise.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "gpu/launch.h"
#include "kernels/fusion/defer.h"
#include "kernels/fusion/library.h"

namespace hekla::kernels {
namespace {

// Below this a launch costs more than its memory traffic, so one scalar variant serves all layouts.
constexpr int64_t kFewestPackedElements = int64_t{1} << 14;
// With this many vectors the device is full, and each thread takes several to keep more loads in
// flight.
constexpr int64_t kFewestUnrolledVectors = int64_t{1} << 19;
constexpr int kWidestVector = 16;

constexpr double kCheapOperations = 2 * gpu::kOperationsPerAccess;

// The KIND_n values of elementwise.glsl.
enum Kind : uint8_t { kVector, kBroadcast, kConstant, kCounter };

}  // namespace

double operations_of(std::string_view file) {
  if (file.ends_with("arithmetic.glsl") || file.ends_with("identity.glsl") ||
      file.ends_with("activation.glsl") || file.ends_with("comparison.glsl")) {
    return kCheapOperations;
  }
  // These sum series, follow recurrences or draw until a sample is accepted.
  constexpr std::array<std::string_view, 4> kLoops{"bessel.glsl", "gamma.glsl", "polynomials.glsl",
                                                   "rejection.glsl"};
  return std::ranges::any_of(kLoops, [&](std::string_view name) { return file.ends_with(name); })
             ? 3000
             : 50;
}

Map::Map(MapFunction function, DType common, const View& output)
    : function_(function), common_(common), first_output_(output), indexer_(output.sizes) {
  this->output(output);
}

Map& Map::output(const View& view) {
  ++outputs_;
  return input(view);
}

Map& Map::input(const View& view) {
  operands_.push_back({Source::Memory, view.dtype, view, 0});
  Dims& strides = indexer_.strides.emplace_back(indexer_.sizes.size(), 0);
  for (int inner = 0; inner < std::min(view.rank(), indexer_.rank()); ++inner) {
    const int dim = view.rank() - 1 - inner;
    if (view.sizes[dim] != 1) strides[inner] = view.strides[dim];
  }
  return *this;
}

Map& Map::input(Scalar scalar) {
  operands_.push_back({Source::Constant, common_, {}, static_cast<int64_t>(scalar.bits(common_))});
  indexer_.strides.emplace_back(indexer_.sizes.size(), 0);
  return *this;
}

Map& Map::counter(const Dims& steps) {
  operands_.push_back({Source::Counter, common_, {}, 0});
  indexer_.add(steps);
  return *this;
}

Map& Map::random(uint64_t seed, uint64_t offset, int words, const gpu::Range& state) {
  random_state_ = state;
  random_seed_ = seed;
  random_offset_ = offset;
  random_words_ = words;
  return *this;
}

// The most elements that every operand can move as one aligned vector.
int Map::choose_vector_width(int64_t row_length) const {
  int64_t vector_width = kWidestVector;
  const auto keep_dividing = [&](int64_t value) {
    while (value % vector_width != 0) vector_width /= 2;
  };
  keep_dividing(row_length);
  for (size_t index = 0; index < operands_.size(); ++index) {
    const Operand& operand = operands_[index];
    const Dims& strides = indexer_.strides[index];
    const bool is_output = static_cast<int>(index) < outputs_;
    if (operand.source != Source::Memory || (strides[0] == 0 && !is_output)) continue;
    if (strides[0] != 1) return 1;
    const int64_t size = size_of(operand.dtype);
    vector_width = std::min(vector_width, kVectorBytes / size);
    keep_dividing(static_cast<int64_t>(operand.range.origin) / size);
    std::for_each(strides.begin() + 1, strides.end(), keep_dividing);
  }
  return static_cast<int>(vector_width);
}

void Map::run() {
  const int64_t count = indexer_.count();
  if (count == 0) return;
  gpu::Device& device = first_output_.device();
  indexer_.sort().merge();
  if (count < kFewestPackedElements) {
    launch(device, 1);
    return;
  }
  // One long row has its odd end done by a second launch, so that the rest can go in vectors.
  const int64_t tail = indexer_.rank() == 1 ? count % kWidestVector : 0;
  const int vector_width = choose_vector_width(indexer_.sizes[0] - tail);
  if (indexer_.sizes[0] % vector_width == 0) {
    launch(device, vector_width);
    return;
  }
  is_in_parts_ = true;
  indexer_.sizes[0] = count - tail;
  launch(device, vector_width);
  indexer_.sizes[0] = tail;
  for (size_t index = 0; index < operands_.size(); ++index) {
    Operand& operand = operands_[index];
    const int64_t skipped = (count - tail) * indexer_.strides[index][0];
    operand.range.origin += skipped * size_of(operand.dtype);
    operand.value += skipped;
  }
  launch(device, 1, count - tail);
}

void Map::launch(gpu::Device& device, int vector_width, int64_t first_position) const {
  const int64_t vectors = indexer_.count() / vector_width;
  const bool is_large = vectors >= kFewestUnrolledVectors;
  const int vectors_per_thread = !is_large ? 1 : (vector_width > 2 ? 2 : 4);
  const IndexWidth width(indexer_.largest_index());

  gpu::Launch launch(device, "kernels/elementwise/elementwise.glsl");
  launch.define("FUNCTIONS", function_.file)
      .define("FUNCTION", function_.name)
      .define("COMMON", glsl_name(common_))
      .define("OUTPUTS", outputs_)
      .define("LAST_OPERAND", operands_.size() - 1)
      .define("RANK", indexer_.kernel_rank())
      .define("VECTOR_WIDTH", vector_width)
      .define("VECTORS_PER_THREAD", vectors_per_thread);
  width.define(launch);
  for (int index = 0; index < static_cast<int>(operands_.size()); ++index) {
    const Operand& operand = operands_[index];
    Kind kind = operand.source == Source::Constant ? kConstant : kCounter;
    if (operand.source != Source::Memory) {
      launch.push(operand.value);
    } else {
      kind = vector_width > 1 && indexer_.strides[index][0] == 0 ? kBroadcast : kVector;
      index < outputs_ ? launch.writes(operand.range) : launch.reads(operand.range);
    }
    launch.define("KIND", int{kind}, index).define("TYPE", glsl_name(operand.dtype), index);
  }
  if (random_words_ > 0) {
    launch.define("RANDOM_WORDS", random_words_);
    if (random_state_.empty()) {
      launch.push(random_seed_);
    } else {
      launch.define("RANDOM_STATE_IN_MEMORY", 1).reads(random_state_);
    }
    launch.push(random_offset_).push(first_position);
  }
  width.push(launch, vectors);
  indexer_.push(launch, width);
  const int64_t groups =
      divide_up(vectors, int64_t{gpu::kDefaultWorkgroupSize} * vectors_per_thread);
  launch.computes(indexer_.count(), operations_of(function_.file));
  if (outputs_ == 1 && random_words_ == 0 && !is_in_parts_ && !width.is_wide() &&
      fusion::is_fusable(function_.file, function_.name, common_)) {
    defer(launch, groups);
  } else {
    launch.dispatch(groups);
  }
}

void Map::defer(gpu::Launch& launch, int64_t groups) const {
  fusion::Description description({.file = function_.file,
                                   .function = function_.name,
                                   .common = common_,
                                   .is_cheap = operations_of(function_.file) == kCheapOperations},
                                  indexer_.sizes);
  for (size_t index = 0; index < operands_.size(); ++index) {
    const Operand& operand = operands_[index];
    if (operand.source == Source::Constant) {
      description.add_constant(common_, operand.value);
    } else if (operand.source == Source::Counter) {
      description.add(fusion::Role::Counter, common_, {}, indexer_.strides[index]);
    } else {
      description.add(index == 0 ? fusion::Role::Written : fusion::Role::Read, operand.dtype,
                      operand.range, indexer_.strides[index]);
    }
  }
  description.dispatch(launch, groups);
}

}  // namespace hekla::kernels
