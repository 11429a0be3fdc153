#include "kernels/sort/sort.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>
#include <utility>

#include "gpu/launch.h"
#include "kernels/core/rows.h"
#include "kernels/elementwise/copy.h"
#include "kernels/scan/scan.h"

namespace hekla::kernels {
namespace {

constexpr int kItemsPerThread = 8;
// What one workgroup can sort in shared memory.
constexpr int64_t kBitonicCapacity = int64_t{gpu::kDefaultWorkgroupSize} * kItemsPerThread;
// A round of a tournament must drop most of its candidates to beat sorting them all.
constexpr int64_t kMostTournamentWinners = kBitonicCapacity / 4;
// A merge searches every run for each entry. It pays while launches are most of a radix sort's
// time.
constexpr int64_t kMostMergedRuns = 8;
constexpr int kDigitBits = 8;
constexpr int64_t kDigits = 1 << kDigitBits;
// Each subgroup needs a counter for each digit in shared memory.
constexpr int kMostRadixSubgroups = 8;
// More parts fill the device better, and make more counts to scan.
constexpr int64_t kRadixPartsPerCore = 8;
// Selecting gives each row a workgroup. Shorter rows would leave it idle, and longer ones the
// device, unless there is one for each core.
constexpr int64_t kShortestSelectedRow = 512;
constexpr int64_t kLongestSelectedRow = int64_t{1} << 18;
constexpr int64_t kLongestLoneSelectedRow = int64_t{1} << 14;

// Values with their positions in the input. Those of the input itself have no address.
struct Entries {
  View values;
  View positions;

  [[nodiscard]] gpu::Range position_range() const {
    return positions.address == 0 ? gpu::Range{} : gpu::Range(positions);
  }
};

// Rows of entries along the last dimension.
class Scratch {
 public:
  Scratch(const View& like, int64_t length)
      : values_(like.device(), like.dtype, with_length(like.sizes, length)),
        positions_(like.device(), DType::Int32, values_.view().sizes) {}

  [[nodiscard]] Entries entries() const { return {values_.view(), positions_.view()}; }

 private:
  static Dims with_length(Dims sizes, int64_t length) {
    sizes.back() = length;
    return sizes;
  }

  Temporary values_;
  Temporary positions_;
};

// Appends the parameters that entries.glsl begins with. Returns the number of rows.
int64_t describe(gpu::Launch& launch, Order order, const Entries& to, const Entries& from,
                 int64_t parts, bool moves) {
  const std::initializer_list<const View*> views{&from.values, &from.positions, &to.values,
                                                 &to.positions};
  const Rows rows(views, from.values.rank() - 1);
  const IndexWidth width = IndexWidth::covering(views);
  launch.define("TYPE", glsl_name(from.values.dtype))
      .define("IS_WIDE", size_of(from.values.dtype) == 8)
      .define("POSITION_TYPE", glsl_name(moves ? to.positions.dtype : DType::Int32))
      .define("RANK", rows.batch.kernel_rank())
      .define("ITEMS", kItemsPerThread)
      .reads(from.values);
  width.define(launch);
  if (moves) {
    launch.reads(from.position_range()).writes(to.values).writes(to.positions);
  } else {
    launch.reads({}).writes({}).writes({});
  }
  launch.push(order == Order::Descending ? ~uint64_t{0} : uint64_t{0});
  width.push_divisor(launch, parts);
  rows.push(launch, width);
  return rows.count();
}

// Sorts each run of kBitonicCapacity entries by itself, and keeps the first `kept` of each.
void sort_runs(Order order, const Entries& to, const Entries& from, int64_t kept) {
  const int64_t length = from.values.sizes.back();
  const int64_t runs = divide_up(length, kBitonicCapacity);
  const int run_bits =
      std::bit_width(static_cast<uint64_t>(std::min(length, kBitonicCapacity) - 1));
  gpu::Launch launch(from.values.device(), "kernels/sort/bitonic.glsl");
  const int64_t rows = describe(launch, order, to, from, runs, true);
  launch.push<int32_t>(run_bits).push(static_cast<int32_t>(kept));
  launch.computes(static_cast<double>(rows * length * run_bits * run_bits) * 16);
  launch.dispatch(divide_up(rows * runs, kBitonicCapacity >> run_bits));
}

// The winners of each run go on to the next round, until one run is left.
void hold_tournament(Order order, const Entries& to, const Entries& from) {
  const int64_t length = from.values.sizes.back();
  const int64_t kept = to.values.sizes.back();
  if (length <= kBitonicCapacity) {
    sort_runs(order, to, from, kept);
    return;
  }
  const Scratch winners(
      from.values, length / kBitonicCapacity * kept + std::min(kept, length % kBitonicCapacity));
  sort_runs(order, winners.entries(), from, kept);
  hold_tournament(order, to, winners.entries());
}

void merge_sort(Order order, const Entries& to, const Entries& from) {
  const int64_t length = from.values.sizes.back();
  const Scratch runs(from.values, length);
  sort_runs(order, runs.entries(), from, kBitonicCapacity);
  const int64_t parts = divide_up(length, gpu::kDefaultWorkgroupSize);
  gpu::Launch launch(from.values.device(), "kernels/sort/merge_runs.glsl");
  const int64_t rows =
      describe(launch.define("RUN", kBitonicCapacity), order, to, runs.entries(), parts, true);
  const int64_t probes = length / kBitonicCapacity * std::bit_width(uint64_t{kBitonicCapacity});
  launch.push(static_cast<int32_t>(to.values.sizes.back()))
      .computes(rows * length * probes, 2 * gpu::kOperationsPerAccess)
      .dispatch(rows * parts);
}

// Sorts by the digit at `shift` alone.
void sort_by_digit(Order order, const Entries& to, const Entries& from, int shift) {
  gpu::Device& device = from.values.device();
  const gpu::Capabilities& capabilities = device.capabilities();
  const int workgroup =
      std::min(gpu::kDefaultWorkgroupSize, kMostRadixSubgroups * capabilities.subgroup_size);
  const int64_t length = from.values.sizes.back();
  const int64_t rows = from.values.numel() / length;
  const int64_t wanted_parts = divide_up(capabilities.core_count * kRadixPartsPerCore, rows);
  const int64_t part_length =
      round_up(divide_up(length, wanted_parts), int64_t{workgroup} * kItemsPerThread);
  const int64_t parts = divide_up(length, part_length);
  const Temporary counts(device, DType::Int32, {rows, kDigits * parts});

  const auto launch_stage = [&](bool moves) {
    gpu::Launch launch(device, "kernels/sort/radix.glsl", workgroup);
    describe(launch.define("MOVES", moves), order, to, from, parts, moves);
    moves ? launch.reads(counts.view()) : launch.writes(counts.view());
    launch.push(static_cast<int32_t>(std::min(part_length, length)))
        .push<int32_t>(shift)
        .push(static_cast<int32_t>(to.values.sizes.back()))
        .computes(rows * length, (moves ? 20 : 5) * gpu::kOperationsPerAccess)
        .dispatch(rows * parts);
  };
  launch_stage(false);
  scan(Scan::Sum, counts.view(), counts.view(), 1);
  launch_stage(true);
}

void radix_sort(Order order, const Entries& to, const Entries& from) {
  const int passes = static_cast<int>(size_of(from.values.dtype));
  const int64_t length = from.values.sizes.back();
  // Dense outputs of full length can hold every other pass.
  const bool outputs_serve = to.values.sizes.back() == length && to.values.strides.back() == 1 &&
                             to.positions.is_contiguous();
  const Scratch first(from.values, passes > 1 ? length : 0);
  const Scratch second(from.values, passes > 2 && !outputs_serve ? length : 0);
  Entries spare = second.entries();
  if (outputs_serve) {
    spare = to;
    spare.positions.dtype = DType::Int32;
  }
  Entries source = from;
  for (int pass = 0; pass < passes; ++pass) {
    const int left = passes - 1 - pass;
    const Entries target = left == 0 ? to : (left % 2 == 1 ? first.entries() : spare);
    sort_by_digit(order, target, source, pass * kDigitBits);
    source = target;
  }
}

// With room for several entries, `to` gets all that come up to that rank in this order, unsorted.
void select(Rank rank, Order order, const Entries& to, View rows) {
  gpu::Device& device = rows.device();
  // A row is read once for each of its digits, so a copy that makes it dense pays.
  std::optional<Temporary> dense;
  if (rows.strides.back() != 1) {
    copy(dense.emplace(device, rows.dtype, rows.sizes).view(), rows);
    rows = dense->view();
  }
  Entries from{rows, rows};
  from.positions.address = 0;
  gpu::Launch launch(device, "kernels/sort/select.glsl", kDigits);
  launch.define("CHOICE", static_cast<int>(rank.kind)).define("KEEPS", to.values.sizes.back() > 1);
  const int64_t count = describe(launch, order, to, from, 1, true);
  launch.push(static_cast<int32_t>(rank.given))
      .computes(rows.numel() * size_of(rows.dtype), 4 * gpu::kOperationsPerAccess)
      .dispatch(count);
}

View move_to_end(View view, int dim) {
  for (; dim + 1 < view.rank(); ++dim) view = view.transpose(dim, dim + 1);
  return view;
}

}  // namespace

void sort(Order order, const View& values, const View& positions, const View& input, int dim) {
  if (values.empty()) return;
  const int64_t length = input.sizes[dim];
  constexpr int64_t kLongestRow = std::numeric_limits<int32_t>::max();
  if (length > kLongestRow) {
    gpu::raise(gpu::ErrorKind::Runtime, gpu::current_operator(), ": cannot sort along ", length,
               " elements; the limit is ", kLongestRow, ". Sort it in pieces.");
  }
  Entries from{move_to_end(input, dim), move_to_end(input, dim)};
  from.positions.address = 0;
  const Entries to{move_to_end(values, dim), move_to_end(positions, dim)};
  const int64_t kept = values.sizes[dim];
  const int64_t rows = values.numel() / kept;
  const int64_t runs = divide_up(length, kBitonicCapacity);
  const int cores = input.device().capabilities().core_count;
  if (runs == 1 || kept <= kMostTournamentWinners) {
    hold_tournament(order, to, from);
  } else if (runs <= kMostMergedRuns && rows * runs <= std::max<int64_t>(cores, kMostMergedRuns)) {
    merge_sort(order, to, from);
  } else if (4 * kept <= length && length <= kLongestSelectedRow && 2 * rows >= cores) {
    const Scratch winners(from.values, kept);
    select({Rank::Kind::Given, order == Order::Ascending ? kept - 1 : length - kept}, order,
           winners.entries(), from.values);
    kept <= kBitonicCapacity ? hold_tournament(order, to, winners.entries())
                             : radix_sort(order, to, winners.entries());
  } else {
    radix_sort(order, to, from);
  }
}

bool try_select(Rank rank, const View& values, const View& positions, const View& input, int dim) {
  gpu::Device& device = input.device();
  const int64_t length = input.sizes[dim];
  const bool fills_device = values.numel() >= device.capabilities().core_count;
  if (length < kShortestSelectedRow ||
      length > (fills_device ? kLongestSelectedRow : kLongestLoneSelectedRow)) {
    return false;
  }
  select(rank, Order::Ascending, {move_to_end(values, dim), move_to_end(positions, dim)},
         move_to_end(input, dim));
  return true;
}

}  // namespace hekla::kernels
