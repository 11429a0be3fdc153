#include "kernels/compiled/launches.h"

#include <algorithm>
#include <utility>

#include "gpu/launch.h"
#include "kernels/core/indexing.h"
#include "kernels/fusion/defer.h"
#include "kernels/reduce/tiling.h"

namespace hekla::kernels {
namespace {

// With this many runs the device is full, and each thread takes several to keep more loads in
// flight.
constexpr int64_t kFewestUnrolledRuns = int64_t{1} << 19;
constexpr int64_t kStateBytes = 8;
constexpr int kOneStage = -1;
// A tile of a transposing pointwise kernel is one workgroup's, and has at most this many rows.
constexpr int kMostTileRows = 128;
// Neighbouring threads that take neighbouring rows or slices: a memory sector of 16-bit elements.
constexpr int kThreadsAcross = 16;

// Work that cannot fill the device takes as long as one thread does, most of it in fetching code
// that runs once. So each thread is then given as few elements as can be.
bool is_small(const gpu::Device& device, const CompiledKernel& kernel, const CompiledCall& call) {
  const int64_t elements = call.slices * (kernel.passes > 0 ? call.slice_length : 1);
  return elements < std::min<int64_t>(
                        fusion::kFewestEpilogueElements,
                        int64_t{device.capabilities().core_count} * gpu::kDefaultWorkgroupSize) &&
         !kernel.is_across && !kernel.is_transposing;
}

int vector_width_of(const gpu::Device& device, const CompiledKernel& kernel,
                    const CompiledCall& call) {
  // Doubles made of integers take so much code that a copy for each component overwhelms a driver.
  if (!device.capabilities().float64 &&
      std::ranges::count(kernel.operands, DType::Float64, &CompiledOperand::dtype) > 0) {
    return 1;
  }
  int64_t bits = kernel.widest;
  if (kernel.passes == 0 || kernel.is_across) bits |= call.slices;
  if (kernel.passes > 0 ? !kernel.is_across : kernel.is_transposing) bits |= call.slice_length;
  for (const int word : kernel.divided_words) bits |= call.words[word];
  if (is_small(device, kernel, call)) {
    const int64_t length = kernel.passes > 0 ? call.slice_length : 1;
    bits |= power_above(divide_up(length, gpu::kDefaultWorkgroupSize));
  }
  for (size_t index = 0; index < kernel.operands.size(); ++index) {
    const CompiledOperand& operand = kernel.operands[index];
    const auto misalignment = static_cast<int64_t>(call.operands[index].origin % kVectorBytes);
    if (operand.has_runs) bits |= misalignment / size_of(operand.dtype);
  }
  return static_cast<int>(bits & -bits);
}

IndexWidth width_of(const CompiledKernel& kernel, const CompiledCall& call) {
  int64_t largest = kernel.passes == 0 ? call.slices + kMostTileRows * call.slice_length
                                       : call.slices * std::max<int64_t>(call.slice_length, 1);
  for (size_t index = 0; index < kernel.operands.size(); ++index) {
    const gpu::Range& range = call.operands[index];
    largest = std::max(largest, static_cast<int64_t>(range.end - range.begin) /
                                    size_of(kernel.operands[index].dtype));
  }
  return IndexWidth(largest);
}

void push_words(gpu::Launch& launch, const CompiledKernel& kernel, const CompiledCall& call,
                size_t first = 0) {
  for (size_t index = first; index < kernel.operands.size(); ++index) {
    const gpu::Range& range = call.operands[index];
    kernel.operands[index].is_written ? launch.writes(range) : launch.reads(range);
  }
  for (const int64_t word : call.words) launch.push(word);
}

bool try_as_epilogue(gpu::Device& device, const CompiledKernel& kernel, const CompiledCall& call,
                     int vector_width) {
  const DType dtype = kernel.operands[0].dtype;
  const auto result = gpu::Range::of(call.operands[0].origin, call.slices * size_of(dtype));
  if (vector_width * size_of(dtype) < kVectorBytes ||
      call.slices < fusion::kFewestEpilogueElements) {
    return false;
  }
  gpu::Launch epilogue(device, kernel.source);
  push_words(epilogue, kernel, call, 1);
  epilogue.computes(call.slices, kernel.operations);
  return fusion::join_producer(epilogue, result, dtype);
}

void run_tiles(gpu::Device& device, const CompiledKernel& kernel, const CompiledCall& call) {
  const int vector_width = vector_width_of(device, kernel, call);
  const IndexWidth width = width_of(kernel, call);
  const int runs = vector_width > 2 ? 8 : 16;
  const int rows = vector_width > 2 ? kMostTileRows / 2 : kMostTileRows;
  const int64_t tiles_per_row = divide_up(call.slice_length, int64_t{runs} * vector_width);
  gpu::Launch launch(device, kernel.source);
  launch.define("RUN_WIDTH", vector_width)
      .define("RUN_SLOTS", rows * runs / gpu::kDefaultWorkgroupSize)
      .define("TILE_RUNS", runs)
      .define("THREADS_ACROSS", kThreadsAcross);
  width.define(launch);
  push_words(launch, kernel, call);
  width.push(launch, call.slices);
  width.push(launch, call.slice_length);
  width.push_divisor(launch, tiles_per_row);
  launch.computes(call.slices, kernel.operations);
  launch.dispatch(tiles_per_row * divide_up(call.slices, rows * call.slice_length));
}

void run_pointwise(gpu::Device& device, const CompiledKernel& kernel, const CompiledCall& call) {
  const int vector_width = vector_width_of(device, kernel, call);
  const IndexWidth width = width_of(kernel, call);
  if (kernel.can_be_epilogue && !width.is_wide() &&
      try_as_epilogue(device, kernel, call, vector_width))
    return;

  const int64_t runs = call.slices / vector_width;
  const int slots =
      runs < kFewestUnrolledRuns ? 1 : std::min(kernel.most_slots, vector_width > 2 ? 2 : 4);
  gpu::Launch launch(device, kernel.source);
  launch.define("RUN_WIDTH", vector_width).define("RUN_SLOTS", slots);
  width.define(launch);
  push_words(launch, kernel, call);
  width.push(launch, call.slices);
  launch.computes(call.slices, kernel.operations);
  launch.dispatch(divide_up(runs, int64_t{gpu::kDefaultWorkgroupSize} * slots));
}

Tiling tiling_of(const gpu::Device& device, const CompiledKernel& kernel,
                 const CompiledCall& call) {
  const int vector_width = vector_width_of(device, kernel, call);
  int slots = std::min(kernel.most_slots * (vector_width > 2 ? 1 : 2), vector_width > 2 ? 4 : 8);
  if (is_small(device, kernel, call)) {
    slots = static_cast<int>(std::clamp<int64_t>(
        divide_up(call.slice_length, int64_t{vector_width} * gpu::kDefaultWorkgroupSize), 1,
        slots));
  }
  Workload work{.slices = call.slices,
                .length = call.slice_length,
                .adjacent_slices = kernel.is_across ? call.slices : 1,
                .vector_width = vector_width,
                .slots = slots,
                .gathers = true,
                .rewrites = kernel.passes > 1};
  if (kernel.is_transposing) {
    // Threads lie across slices, though each one's runs lie along its own.
    work.adjacent_slices = kThreadsAcross;
    work.slots *= std::exchange(work.vector_width, 1);
  }
  Tiling tiling = choose_tiling(work, device.capabilities());
  tiling.vector_width = vector_width;
  const int64_t per_slot = int64_t{vector_width / tiling.columns} << tiling.team_bits;
  tiling.slots =
      static_cast<int>(std::clamp<int64_t>(divide_up(call.slice_length, per_slot), 1, slots));
  return tiling;
}

void run_reduction(gpu::Device& device, const CompiledKernel& kernel, const CompiledCall& call) {
  const IndexWidth width = width_of(kernel, call);
  const Tiling sweep = tiling_of(device, kernel, call);
  const bool is_split = sweep.parts > 1;
  const Temporary states(
      device, DType::UInt8,
      {is_split ? kernel.state_fields : 0, call.slices, sweep.parts + 1, kStateBytes});

  const auto run_stage = [&](int stage, const Tiling& tiling) {
    const int64_t chunk = int64_t{tiling.slots} * tiling.vector_width / tiling.columns
                          << tiling.team_bits;
    gpu::Launch launch(device, kernel.source, tiling.workgroup_size);
    launch.define("RUN_WIDTH", tiling.vector_width)
        .define("RUN_SLOTS", tiling.slots)
        .define("TEAM_BITS", tiling.team_bits)
        .define("TEAM_SHIFT", tiling.team_shift)
        .define("IS_RESIDENT", !is_split && call.slice_length <= chunk)
        .define("IS_EMPTY", call.slice_length == 0)
        .define("STAGE", stage);
    width.define(launch);
    push_words(launch, kernel, call);
    launch.writes(states.view());
    for (const int64_t value : {call.slices, call.slice_length, sweep.part_length, sweep.parts}) {
      width.push(launch, value);
    }
    width.push_divisor(launch, tiling.tiles);
    const bool merges = is_split && stage % 2 == 1;
    const int64_t steps = merges ? sweep.parts : call.slice_length * (is_split ? 1 : kernel.passes);
    launch.computes(call.slices * (steps + 1), kernel.operations);
    launch.dispatch(tiling.tiles * tiling.parts);
  };

  if (!is_split) {
    run_stage(kOneStage, sweep);
    return;
  }
  for (int pass = 0; pass < kernel.passes; ++pass) {
    run_stage(2 * pass, sweep);
    if (pass < kernel.reducing_passes) {
      run_stage(2 * pass + 1, tiling_for_states(call.slices, sweep.parts));
    }
  }
}

}  // namespace

void run_compiled(gpu::Device& device, const CompiledKernel& kernel, CompiledCall call) {
  if (call.slices == 0) return;
  // For tiles, the length is that of their rows.
  if (kernel.passes == 0) call.slice_length = kernel.row_factor;
  for (const int word : kernel.row_words) call.slice_length *= call.words[word];
  const auto run_map = kernel.is_transposing ? run_tiles : run_pointwise;
  (kernel.passes == 0 ? run_map : run_reduction)(device, kernel, call);
}

}  // namespace hekla::kernels
