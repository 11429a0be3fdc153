#include "aten/device/memory_history.h"

#include <torch/csrc/profiler/combined_traceback.h>
#include <torch/library.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <map>
#include <mutex>

#include "gpu/support/platform.h"

namespace hekla::aten {
namespace {

using Stack = std::shared_ptr<torch::CapturedTraceback>;
using Table = std::vector<std::vector<int64_t>>;
using Sizes = std::map<gpu::Address, uint64_t>;

// In the order of _ACTIONS in memory_history.py.
enum Action : uint8_t { kAllocate, kRequestFree, kCompleteFree, kAddSegment, kFreeSegment };

struct Event {
  Action action;
  gpu::Address address;
  uint64_t bytes;
  int64_t microseconds;
  Stack stack;
};

struct History {
  void add(Action action, gpu::Address address, uint64_t bytes, Stack stack = {}) {
    if ((skipped_actions >> action & 1) != 0) return;
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    events.push_back(
        {action, address, bytes, now / std::chrono::microseconds(1), std::move(stack)});
    while (std::ssize(events) > most_events) events.pop_front();
  }

  // Stacks are gathered and read outside this lock, since both take Python's.
  std::mutex mutex;
  std::atomic<bool> wants_stacks = false;
  int64_t most_events = 0;
  int64_t skipped_actions = 0;
  std::deque<Event> events;
  std::map<gpu::Address, Stack> owners;
  std::array<Sizes, gpu::kMaxDevices> segments;
  std::array<int64_t, gpu::kMaxDevices> segment_changes{};
};

std::atomic<bool> is_recording = false;

// Tensors may outlive every static object.
History& history() {
  static History* const instance = std::make_unique<History>().release();
  return *instance;
}

Sizes segments_of(gpu::Device& device) {
  Sizes sizes;
  for (const auto& blocks : device.allocator().snapshot()) {
    sizes[blocks.front().address] =
        blocks.back().address + blocks.back().bytes - blocks.front().address;
  }
  return sizes;
}

void record_memory(bool enabled, bool wants_stacks, int64_t most_events, int64_t skipped_actions,
                   bool clear) {
  History& state = history();
  const std::scoped_lock lock(state.mutex);
  state.wants_stacks = wants_stacks;
  state.most_events = most_events;
  state.skipped_actions = skipped_actions;
  if (clear || !enabled) state.events.clear();
  if (!enabled) state.owners.clear();
  for (int index = 0; index < gpu::kMaxDevices; ++index) {
    if (gpu::Device* device = gpu::device_if_open(index)) {
      state.segments[index] = segments_of(*device);
    }
  }
  state.segment_changes.fill(-1);
  is_recording = enabled;
}

// A row for each block: device, segment's address, is small, pool, address, bytes, requested bytes.
Table memory_blocks() {
  Table rows;
  for (int index = 0; index < gpu::kMaxDevices; ++index) {
    gpu::Device* device = gpu::device_if_open(index);
    if (device == nullptr) continue;
    for (const auto& blocks : device->allocator().snapshot()) {
      for (const gpu::Allocator::Block& block : blocks) {
        rows.push_back({index, static_cast<int64_t>(blocks.front().address), block.is_small ? 1 : 0,
                        block.arena, static_cast<int64_t>(block.address),
                        static_cast<int64_t>(block.bytes), static_cast<int64_t>(block.requested)});
      }
    }
  }
  return rows;
}

// The events, the owners of live blocks, and the frames' files, functions and lines. An event is
// device, action, address, bytes and time, and an owner is an address. Frames' numbers follow.
std::tuple<Table, Table, std::vector<std::string>, std::vector<std::string>, std::vector<int64_t>>
memory_history() {
  std::unique_lock lock(history().mutex);
  const std::deque<Event> events = history().events;
  const std::map<gpu::Address, Stack> owners = history().owners;
  lock.unlock();

  std::vector<torch::CapturedTraceback*> stacks;
  for (const Event& event : events) {
    if (event.stack) stacks.push_back(event.stack.get());
  }
  for (const auto& [address, stack] : owners) stacks.push_back(stack.get());
  const torch::SymbolizedTracebacks symbols = torch::symbolize(stacks);
  auto traceback = symbols.tracebacks.begin();
  const auto add_frames = [&](std::vector<int64_t>& row) {
    row.insert(row.end(), traceback->begin(), traceback->end());
    ++traceback;
  };

  decltype(memory_history()) result;
  auto& [event_rows, owner_rows, files, functions, lines] = result;
  for (const Event& event : events) {
    event_rows.push_back({gpu::device_of(event.address & ~gpu::kUnbackedBit), event.action,
                          static_cast<int64_t>(event.address), static_cast<int64_t>(event.bytes),
                          event.microseconds});
    if (event.stack) add_frames(event_rows.back());
  }
  for (const auto& [address, stack] : owners) {
    add_frames(owner_rows.emplace_back(1, static_cast<int64_t>(address)));
  }
  for (const torch::unwind::Frame& frame : symbols.all_frames) {
    files.push_back(frame.filename);
    functions.push_back(frame.funcname);
    lines.push_back(static_cast<int64_t>(frame.lineno));
  }
  return result;
}

TORCH_LIBRARY_FRAGMENT(_hekla, library) {
  library.def("record_memory", &record_memory);
  library.def("memory_blocks", &memory_blocks);
  library.def("memory_history", &memory_history);
}

}  // namespace

bool is_recording_memory() { return is_recording && !gpu::is_forked_child(); }

void record_allocation(gpu::Device& device, const gpu::Allocator::Block& block) {
  record_segments(device);
  History& state = history();
  const Stack stack = state.wants_stacks ? torch::CapturedTraceback::gather(
                                               /*python=*/true, /*script=*/true, /*cpp=*/false)
                                         : nullptr;
  const std::scoped_lock lock(state.mutex);
  if (stack) state.owners[block.address] = stack;
  state.add(kAllocate, block.address, block.requested, stack);
}

void record_free(const gpu::Allocator::Block& block) {
  History& state = history();
  const std::scoped_lock lock(state.mutex);
  state.owners.erase(block.address);
  state.add(kRequestFree, block.address, block.requested);
  state.add(kCompleteFree, block.address, block.requested);
}

void record_segments(gpu::Device& device) {
  History& state = history();
  const std::scoped_lock lock(state.mutex);
  const gpu::Gauge count = device.allocator().statistics().segments[0];
  const int64_t changes = count.increases + count.decreases;
  if (std::exchange(state.segment_changes[device.index()], changes) == changes) return;
  Sizes& known = state.segments[device.index()];
  const Sizes before = std::exchange(known, segments_of(device));
  const auto add_missing = [&](Action action, const Sizes& from, const Sizes& in) {
    for (const auto& [address, bytes] : from) {
      const auto found = in.find(address);
      if (found == in.end() || found->second != bytes) state.add(action, address, bytes);
    }
  };
  add_missing(kFreeSegment, before, known);
  add_missing(kAddSegment, known, before);
}

}  // namespace hekla::aten
