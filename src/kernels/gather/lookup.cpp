#include "kernels/gather/lookup.h"

#include <algorithm>
#include <bit>

#include "gpu/launch.h"

namespace hekla::kernels {
namespace {

// A random access wastes most of a line of the cache, which counts here as arithmetic.
constexpr double kOperationsPerLookup = 200;
// Below this a launch costs more than its memory traffic, so one scalar variant serves all layouts.
constexpr int64_t kFewestPackedElements = int64_t{1} << 12;
// With this many vectors the device is full, and each thread takes several to keep more loads in
// flight.
constexpr int64_t kFewestUnrolledVectors = int64_t{1} << 19;
constexpr int kUnrolledItems = 4;
// Many sums into a table of at most this size would queue for its places, so each workgroup keeps
// its own. It then takes enough tiles to repay clearing and flushing them.
constexpr int64_t kLocalCells = 4096;
constexpr int64_t kFewestLocalSums = int64_t{1} << 16;
constexpr int64_t kLocalSumsPerPlace = 4;
constexpr int64_t kFewestLocalTiles = 8;

}  // namespace

Lookup& Lookup::choose(const View& indices, int64_t size, int64_t stride) {
  if (choices_.size() == Indexer::kMaxOperands - 2) {
    // A kernel takes no more, so those so far become one choice among all the table's offsets.
    const View& places = merged_choices_
                             .emplace_back(std::make_unique<Temporary>(indices.device(),
                                                                       indices.dtype, table_.sizes))
                             ->view();
    const int64_t reach = extent();
    launch(Action::Locate, places, whole_table());
    table_.strides = Dims(table_.rank(), 0);
    choices_.clear();
    choices_.push_back({places, reach, 1});
  }
  Choice& choice = choices_.emplace_back(Choice{indices, size, size > 1 ? stride : 0});
  choice.indices.sizes = table_.sizes;
  choice.indices.strides.resize(table_.rank(), 0);
  return *this;
}

int64_t Lookup::extent() const {
  int64_t extent = table_.extent();
  for (const Choice& choice : choices_) {
    if (choice.size == 0 || extent == 0) return 0;
    extent += (choice.size - 1) * choice.stride;
  }
  return extent;
}

View Lookup::whole_table() const { return {table_.address, table_.dtype, {extent()}, {1}}; }

int64_t Lookup::choose_vector_width(const Indexer& indexer, const View& dense,
                                    int64_t multiples) const {
  if (dense.numel() < kFewestPackedElements) return 1;
  multiples |=
      indexer.sizes[0] |
      (kVectorBytes | static_cast<int64_t>(dense.address | table_.address)) / size_of(dense.dtype);
  for (size_t operand = 0; operand < indexer.strides.size(); ++operand) {
    const Dims& strides = indexer.strides[operand];
    if (strides[0] != (operand < 2 ? 1 : 0)) return 1;
    for (int dim = 1; operand < 2 && dim < indexer.rank(); ++dim) multiples |= strides[dim];
  }
  for (const Choice& choice : choices_) multiples |= choice.stride;
  return multiples & -multiples;
}

void Lookup::launch(Action action, const View& dense, const View& table) const {
  if (dense.empty()) return;
  Indexer indexer(dense.sizes);
  indexer.add(dense.strides).add(table_.strides);
  int64_t largest = extent();
  for (const Choice& choice : choices_) {
    indexer.add(choice.indices.strides);
    largest = std::max(largest, choice.size);
  }
  indexer.sort().merge();
  const bool moves = action == Action::Gather || action == Action::Replace;
  const int64_t vector_width = moves ? choose_vector_width(indexer, dense) : 1;
  const int64_t vectors = indexer.count() / vector_width;
  const int items = vectors < kFewestUnrolledVectors ? 1 : kUnrolledItems;
  const IndexWidth width(std::max(largest, indexer.largest_index()));
  const int64_t tile = int64_t{gpu::kDefaultWorkgroupSize} * items;
  const int64_t places = extent();
  const bool is_local = action == Action::Sum && dense.dtype != DType::Float64 &&
                        vectors >= kFewestLocalSums && places > 0 && places <= kLocalCells;
  const int64_t tiles =
      is_local ? std::max(kFewestLocalTiles, divide_up(kLocalSumsPerPlace * places, tile)) : 1;
  const int64_t copies =
      is_local ? std::min<int64_t>(kLocalCells / places, gpu::kDefaultWorkgroupSize) : 1;

  gpu::Launch launch(dense.device(), "kernels/gather/lookup.glsl");
  launch.define("ACTION", static_cast<int>(action))
      .define("ELEMENT", glsl_name(moves ? bits_type(size_of(dense.dtype)) : dense.dtype))
      .define("CHOICE", glsl_name(choices_[0].indices.dtype))
      .define("CHOICES", choices_.size())
      .define("RANK", indexer.kernel_rank())
      .define("VECTOR_WIDTH", vector_width)
      .define("ITEMS", items);
  if (is_local) launch.define("LOCAL_CELLS", kLocalCells);
  width.define(launch);
  action < Action::Gather ? launch.reads(dense).writes(table) : launch.writes(dense).reads(table);
  for (const Choice& choice : choices_) launch.reads(choice.indices);
  for (const Choice& choice : choices_) width.push(launch, choice.size);
  for (const Choice& choice : choices_) width.push(launch, choice.stride);
  width.push(launch, vectors);
  width.push(launch, places);
  indexer.push(launch, width);
  launch.push<int32_t>(negatives_ == Negatives::CountFromEnd)
      .push(static_cast<int32_t>(tiles))
      .push<int32_t>(std::bit_width(static_cast<uint64_t>(copies)) - 1)
      .computes(vectors, kOperationsPerLookup)
      .dispatch(divide_up(vectors, tile * tiles));
}

void Lookup::gather(const View& output) const { launch(Action::Gather, output, whole_table()); }

}  // namespace hekla::kernels
