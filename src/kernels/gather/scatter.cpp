// The half of Lookup that writes into the table, where several positions may share a place.
#include <algorithm>
#include <cmath>

#include "gpu/launch.h"
#include "kernels/elementwise/copy.h"
#include "kernels/gather/lookup.h"
#include "kernels/sort/sort.h"

namespace hekla::kernels {
namespace {

// Narrow dtypes have no atomics. Widening the whole table beats sorting up to this many of its
// elements for each update.
constexpr int64_t kMostWidenedPerUpdate = 16;
constexpr int64_t kMostQueuedSums = 1 << 16;
// With fewer updates, one thread can take them all sooner than a second launch would run.
constexpr int64_t kFewestSummarisedUpdates = 64;

bool has_atomics(const gpu::Capabilities& device, DType dtype, Action action, Sequence sequence) {
  if (action == Action::Product || (is_floating(dtype) && sequence == Sequence::Fixed))
    return false;
  if (action == Action::Sum && is_floating(dtype)) {
    return device.float32_atomic_add &&
           (dtype != DType::Float64 || (device.float64 && device.float64_atomic_add));
  }
  return size_of(dtype) < 8 || device.int64_atomics;
}

}  // namespace

// Along a slice no index changes and the places differ, so its elements never collide.
bool Lookup::is_slice(int dim) const {
  return table_.strides[dim] != 0 && std::ranges::all_of(choices_, [&](const Choice& choice) {
           return choice.indices.strides[dim] == 0;
         });
}

// Without its gaps, which belong to other tensors.
View Lookup::all_places() const {
  View places = table_;
  for (int dim = 0; dim < places.rank(); ++dim) {
    if (places.strides[dim] == 0) places.sizes[dim] = 1;
  }
  for (const Choice& choice : choices_) {
    places.sizes.push_back(choice.size);
    places.strides.push_back(choice.stride);
  }
  return places;
}

bool Lookup::try_atomics(const View& values, Action action, Sequence sequence) const {
  gpu::Device& device = values.device();
  if (!has_atomics(device.capabilities(), values.dtype, action, sequence)) return false;
  const View table = whole_table();
  // Doubles have no sums in shared memory, so many for a few places would queue.
  if (values.dtype == DType::Float64 && action == Action::Sum &&
      values.numel() > kMostQueuedSums * table.numel())
    return false;
  if (size_of(values.dtype) >= 4) {
    launch(action, values, table);
    return true;
  }
  if (!merged_choices_.empty() || table_.sizes.size() + choices_.size() > kMaxRank ||
      table.numel() > kMostWidenedPerUpdate * values.numel())
    return false;
  const Temporary wide(device, value_type(table.dtype), table.sizes);
  const View places = all_places();
  const View wide_places{wide.view().address, wide.view().dtype, places.sizes, places.strides};
  copy(wide_places, places);
  launch(action, values, wide.view());
  copy(places, wide_places);
  return true;
}

void Lookup::scatter_sorted(const View& values, Action action) const {
  gpu::Device& device = values.device();
  Dims update_sizes = values.sizes;
  Dims slice_sizes = values.sizes;
  int64_t update_multiples = 0;
  for (int dim = 0; dim < values.rank(); ++dim) {
    (is_slice(dim) ? update_sizes : slice_sizes)[dim] = 1;
    if (update_sizes[dim] > 1) update_multiples |= values.strides[dim] | table_.strides[dim];
  }
  Indexer updates(update_sizes);
  updates.add(values.strides).merge();
  Indexer slice(slice_sizes);
  slice.add(values.strides).add(table_.strides).sort().merge();
  const int64_t count = updates.count();
  const IndexWidth width(std::max({extent(), values.extent(), values.numel()}));

  const DType key = width.is_wide() ? DType::Int64 : DType::Int32;
  const Temporary places(device, key, {count});
  const Temporary order(device, DType::Int64, {count});
  {
    const Temporary unsorted(device, key, update_sizes);
    launch(Action::Locate, unsorted.view(), whole_table());
    sort(Order::Ascending, places.view(), order.view(),
         {unsorted.view().address, key, {count}, {1}}, 0);
  }

  // A thread's longest walk is two chunks of updates and every summary, which this balances.
  const bool summarises = action != Action::Replace && count >= kFewestSummarisedUpdates;
  const int64_t chunk = summarises ? std::llround(std::sqrt(count / 2)) : count + 1;
  const Temporary summaries(device, value_type(values.dtype), {count / chunk, slice.count()});
  const int64_t vector_width = choose_vector_width(slice, values, update_multiples);
  const int64_t vectors = slice.count() / vector_width;
  const DType element = action == Action::Replace ? values.as_bits().dtype : values.dtype;
  const auto run = [&](bool is_summary, int64_t threads) {
    gpu::Launch launch(device, "kernels/gather/segments.glsl");
    launch.define("ACTION", static_cast<int>(action))
        .define("SUMMARISES", is_summary)
        .define("ELEMENT", glsl_name(element))
        .define("SUMMARY", glsl_name(value_type(element)))
        .define("KEY", glsl_name(key))
        .define("UPDATE_RANK", updates.kernel_rank())
        .define("SLICE_RANK", slice.kernel_rank())
        .define("VECTOR_WIDTH", vector_width);
    width.define(launch);
    launch.reads(values).writes(whole_table()).reads(places.view()).reads(order.view());
    launch.writes(summaries.view());
    for (const int64_t value : {threads, count, extent()}) width.push(launch, value);
    width.push_divisor(launch, chunk);
    width.push_divisor(launch, vectors);
    updates.push(launch, width);
    slice.push(launch, width);
    launch.computes(threads * chunk, 4 * gpu::kOperationsPerAccess);
    launch.dispatch(divide_up(threads, gpu::kDefaultWorkgroupSize));
  };
  if (summarises) run(true, count / chunk * vectors);
  run(false, count * vectors);
}

void Lookup::scatter(const View& values, Action action, Sequence sequence) const {
  if (values.empty()) return;
  if (action != Action::Replace) {
    if (!try_atomics(values, action, sequence)) scatter_sorted(values, action);
    return;
  }
  // Replacements can only differ in their outcome if they differ in their values.
  bool may_differ = false;
  for (int dim = 0; sequence == Sequence::Fixed && dim < values.rank(); ++dim) {
    may_differ |= values.sizes[dim] > 1 && values.strides[dim] != 0 && !is_slice(dim);
  }
  may_differ ? scatter_sorted(values, action) : launch(action, values, whole_table());
}

}  // namespace hekla::kernels
