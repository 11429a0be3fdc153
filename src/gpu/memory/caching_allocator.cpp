#include "gpu/memory/caching_allocator.h"

#include <algorithm>
#include <utility>

#include "gpu/stream/stream.h"
#include "gpu/support/error.h"
#include "gpu/support/interruption.h"
#include "gpu/support/platform.h"
#include "gpu/support/rounding.h"
#include "gpu/vulkan/context.h"

namespace hekla::gpu {
namespace {

constexpr uint64_t kGranule = 512;
constexpr uint64_t kMebibyte = uint64_t{1} << 20;
// Small blocks have segments of their own, so that they cannot pin large ones.
constexpr uint64_t kLargestSmallBlock = kMebibyte;
constexpr uint64_t kSegmentGranule = 2 * kMebibyte;
// Larger segments mean fewer driver calls; smaller ones let reserved memory follow the peak.
constexpr uint64_t kSharedSegment = 20 * kMebibyte;

// Whether blocks of `bytes` would leave more than a sixteenth of a segment unused.
bool is_poor_fit(uint64_t segment, uint64_t bytes) { return segment % bytes > segment / 16; }

void change(MemoryStatistics::Gauges& gauges, bool is_small, uint64_t amount, int sign) {
  for (const auto pool :
       {MemoryStatistics::kAll, is_small ? MemoryStatistics::kSmall : MemoryStatistics::kLarge}) {
    Gauge& gauge = gauges[pool];
    gauge.current += sign * static_cast<int64_t>(amount);
    gauge.peak = std::max(gauge.peak, gauge.current);
    (sign > 0 ? gauge.increases : gauge.decreases) += static_cast<int64_t>(amount);
  }
}

template <class Visit>
void for_each_gauge(MemoryStatistics& all, Visit visit) {
  for (auto* gauges : {&all.allocations, &all.segments, &all.allocated_bytes, &all.reserved_bytes,
                       &all.requested_bytes, &all.split_blocks, &all.split_bytes}) {
    std::ranges::for_each(*gauges, visit);
  }
}

void count_use(MemoryStatistics& statistics, const Allocator::Block& block, int sign) {
  change(statistics.allocations, block.is_small, 1, sign);
  change(statistics.allocated_bytes, block.is_small, block.bytes, sign);
  change(statistics.requested_bytes, block.is_small, block.requested, sign);
}

void count_segment(MemoryStatistics& statistics, const Allocator::Block& block, int sign) {
  change(statistics.segments, block.is_small, 1, sign);
  change(statistics.reserved_bytes, block.is_small, block.bytes, sign);
}

bool is_split(const Allocator::Block& block) {
  return block.previous != nullptr || block.next != nullptr;
}

void count_split(MemoryStatistics& statistics, const Allocator::Block& block, int sign) {
  if (!is_split(block)) return;
  change(statistics.split_blocks, block.is_small, 1, sign);
  change(statistics.split_bytes, block.is_small, block.bytes, sign);
}

// The blocks that are whole segments.
std::vector<Allocator::Block*> unused_segments(const auto& pools) {
  std::vector<Allocator::Block*> unused;
  for (const auto& pool : pools) {
    for (Allocator::Block* block : pool) {
      if (!is_split(*block)) unused.push_back(block);
    }
  }
  return unused;
}

uint64_t current(const MemoryStatistics::Gauges& gauges) {
  return static_cast<uint64_t>(gauges[MemoryStatistics::kAll].current);
}

}  // namespace

Allocator::Allocator(const Context& context, Stream& stream) : context_(context), stream_(stream) {
  constexpr size_t kMostWithheld = 64;
  withheld_.reserve(kMostWithheld);
}
Allocator::~Allocator() = default;

Allocator::Block* Allocator::allocate(uint64_t bytes, int64_t arena) {
  const std::scoped_lock lock(mutex_);
  if (bytes > limit()) raise_out_of_memory(bytes);
  const uint64_t rounded = round_up(bytes, kGranule);
  if (stream_.is_capturing()) arena = chosen_;
  Block* block = find_room(rounded, arena);
  if (block == nullptr) raise_out_of_memory(bytes);

  block->requested = bytes;
  if (block->bytes > rounded) {
    Block* rest = make_block({.address = block->address + rounded,
                              .bytes = block->bytes - rounded,
                              .is_small = block->is_small,
                              .arena = block->arena,
                              .previous = block,
                              .next = block->next});
    if (rest->next != nullptr) rest->next->previous = rest;
    block->next = rest;
    block->bytes = rounded;
    cache(rest);
  }
  block->arena = arena;
  block->caller = current_caller();
  count_use(statistics_, *block, +1);
  return block;
}

// A segment holds a whole number of blocks like the one that it is made for.
uint64_t Allocator::preferred_segment(uint64_t bytes) const {
  const bool is_small = bytes <= kLargestSmallBlock;
  uint64_t target = is_small ? kSegmentGranule : kSharedSegment;
  if (context_.adapter.wants_few_buffers) {
    target = std::max(4 * target, is_small ? 0 : current(statistics_.reserved_bytes) / 8);
  }
  target = std::min({target, context_.adapter.largest_piece,
                     std::max(limit() / 32, is_small ? kSegmentGranule : 0)});
  const uint64_t filled = std::max(uint64_t{1}, target / bytes) * bytes;
  const uint64_t rounded = round_up(filled, kSegmentGranule);
  return is_poor_fit(rounded, bytes) ? filled : rounded;
}

bool Allocator::suits(const Block& block, uint64_t bytes) const {
  if (is_split(block)) return true;
  // A small tenant would keep a large share of the memory from ever being released.
  if (block.bytes > std::max(limit() / 8, kSegmentGranule) && block.bytes > 4 * bytes) return false;
  // So would many that each leave the end of a segment unused.
  return !is_poor_fit(block.bytes, bytes) ||
         current(statistics_.split_bytes) + block.bytes % bytes <= limit() / 10;
}

Allocator::Block* Allocator::find_room(uint64_t bytes, int64_t arena) {
  const bool is_small = bytes <= kLargestSmallBlock;
  const auto take = [&] {
    Block* block = arena != 0 ? take_cached(bytes, is_small, arena) : nullptr;
    return block != nullptr ? block : take_cached(bytes, is_small);
  };
  if (stream_.flushes() != withheld_since_) cache_withheld();
  if (Block* block = take()) return block;
  if (!withheld_.empty()) {
    cache_withheld();
    if (Block* block = take()) return block;
  }
  const uint64_t cap = context_.adapter.capabilities.largest_allocation;
  const bool is_unbacked = bytes > cap;
  const uint64_t preferred = is_unbacked ? bytes : std::min(preferred_segment(bytes), cap);
  if (Block* block = add_segment(preferred, is_small, is_unbacked)) return block;

  ++statistics_.retries;
  release_free_segments();
  if (Block* block = add_segment(preferred, is_small, is_unbacked)) return block;
  if (Block* block = take_cached(bytes, !is_small)) return block;
  return add_segment(bytes, is_small, is_unbacked);
}

Allocator::Block* Allocator::take_cached(uint64_t bytes, bool is_small, int64_t arena) {
  Pool& pool = pool_of(arena, is_small);
  Block key{.bytes = bytes};
  const auto found = pool.lower_bound(&key);
  if (found == pool.end()) return nullptr;
  Block* block = *found;
  if (arena == 0 && !suits(*block, bytes)) return nullptr;
  uncache(block);
  return block;
}

Allocator::Block* Allocator::add_segment(uint64_t bytes, bool is_small, bool is_unbacked) {
  if (current(statistics_.reserved_bytes) + bytes > limit()) return nullptr;
  Address address = 0;
  if (is_unbacked) {
    address = tag_address(std::exchange(next_unbacked_, next_unbacked_ + bytes), context_.index) |
              kUnbackedBit;
  } else if (auto buffer = context_.try_create_buffer(bytes, MemoryKind::Device)) {
    address = tag_address(buffer->vulkan_address, context_.index);
    segments_.emplace(address, std::move(buffer));
  } else {
    return nullptr;
  }
  Block* block = make_block({.address = address, .bytes = bytes, .is_small = is_small});
  count_segment(statistics_, *block, +1);
  return block;
}

void Allocator::free(Block* block) noexcept {
  // Another thread may have held the lock at the fork, and the child cannot use the memory anyway.
  if (is_forked_child()) return;
  const bool is_read = stream_.forget(Range::of(block->address, block->bytes));
  const std::scoped_lock lock(mutex_);
  count_use(statistics_, *block, -1);
  if (stream_.flushes() != withheld_since_) cache_withheld();
  if ((block->address & kUnbackedBit) != 0) {
    remove_segment(block);
  } else if (is_read && withheld_.size() < withheld_.capacity()) {
    withheld_.push_back(block);
  } else {
    merge_and_cache(block);
  }
}

void Allocator::cache_withheld() {
  for (Block* block : withheld_) merge_and_cache(block);
  withheld_.clear();
  withheld_since_ = stream_.flushes();
}

void Allocator::merge_and_cache(Block* block) {
  block->requested = 0;
  const auto can_join = [&](const Block* other) {
    return other != nullptr && other->requested == 0 && other->arena == block->arena;
  };
  if (can_join(block->next)) {
    uncache(block->next);
    merge_with_next(block);
  }
  if (can_join(block->previous)) {
    block = block->previous;
    uncache(block);
    merge_with_next(block);
  }
  cache(block);
}

void Allocator::merge_with_next(Block* block) {
  Block* next = block->next;
  block->bytes += next->bytes;
  block->next = next->next;
  if (block->next != nullptr) block->next->previous = block;
  next->next = std::exchange(spare_blocks_, next);
}

Allocator::Block* Allocator::make_block(const Block& contents) {
  if (spare_blocks_ == nullptr) {
    return blocks_.emplace_back(std::make_unique<Block>(contents)).get();
  }
  Block* block = std::exchange(spare_blocks_, spare_blocks_->next);
  *block = contents;
  return block;
}

void Allocator::cache(Block* block) {
  count_split(statistics_, *block, +1);
  Pool& pool = pool_of(block->arena, block->is_small);
  if (spare_nodes_.empty()) {
    pool.insert(block);
    return;
  }
  spare_nodes_.back().value() = block;
  pool.insert(std::move(spare_nodes_.back()));
  spare_nodes_.pop_back();
}

void Allocator::uncache(Block* block) {
  count_split(statistics_, *block, -1);
  spare_nodes_.push_back(pool_of(block->arena, block->is_small).extract(block));
}

void Allocator::release_cache() {
  std::unique_lock lock(mutex_);
  cache_withheld();
  if (unused_segments(ordinary_.pools).empty()) return;
  // Most of the waiting is done here, where it can be interrupted and holds up no other thread.
  lock.unlock();
  stream_.wait(stream_.latest());
  lock.lock();
  release_free_segments();
}

void Allocator::release_free_segments() {
  const std::vector<Block*> unused = unused_segments(ordinary_.pools);
  if (unused.empty()) return;
  const Uninterrupted under_the_lock;
  stream_.wait(stream_.latest());
  for (Block* block : unused) {
    uncache(block);
    remove_segment(block);
  }
}

void Allocator::remove_segment(Block* block) {
  count_segment(statistics_, *block, -1);
  segments_.erase(block->address);
  block->next = std::exchange(spare_blocks_, block);
}

void Allocator::join_arena(int64_t arena) {
  const std::scoped_lock lock(mutex_);
  ++private_[arena].users;
}

void Allocator::leave_arena(int64_t arena) noexcept {
  const std::scoped_lock lock(mutex_);
  cache_withheld();
  const auto found = private_.find(arena);
  if (--found->second.users > 0) return;
  for (const Pool& pool : found->second.pools) {
    while (!pool.empty()) {
      Block* block = *pool.begin();
      uncache(block);
      block->arena = 0;
      merge_and_cache(block);
    }
  }
  for (const auto& block : blocks_) {
    if (block->arena == arena) block->arena = 0;
  }
  private_.erase(found);
}

void Allocator::choose_arena(int64_t arena) {
  const std::scoped_lock lock(mutex_);
  chosen_ = arena;
}

std::vector<std::shared_ptr<Buffer>> Allocator::share_segments(std::span<const Address> addresses) {
  const std::scoped_lock lock(mutex_);
  std::set<std::shared_ptr<Buffer>> shared;
  for (const Address address : addresses) {
    auto found = segments_.upper_bound(address);
    const bool has_segment = found != segments_.begin();
    if (has_segment) --found;
    if (!has_segment || address >= found->first + found->second->bytes) {
      raise(ErrorKind::Runtime,
            "The graph uses a tensor whose memory was released during the "
            "capture. Keep its inputs alive.");
    }
    shared.insert(found->second);
  }
  return {shared.begin(), shared.end()};
}

Location Allocator::locate(Address address, uint64_t bytes) {
  refuse_if_unbacked(address);
  const std::scoped_lock lock(mutex_);
  auto found = segments_.upper_bound(address);
  if (found != segments_.begin()) {
    --found;
    const uint64_t offset = address - found->first;
    if (offset + bytes <= found->second->bytes) return {found->second.get(), offset};
  }
  raise(ErrorKind::Runtime, current_operator(), ": the tensor's memory does not belong to ",
        context_.title(), ". Its storage may have been freed or resized.");
}

std::vector<std::vector<Allocator::Block>> Allocator::snapshot() {
  const std::scoped_lock lock(mutex_);
  cache_withheld();
  std::set<const Block*> spare;
  for (const Block* block = spare_blocks_; block != nullptr; block = block->next) {
    spare.insert(block);
  }
  std::vector<std::vector<Block>> segments;
  for (const auto& first : blocks_) {
    if (first->previous != nullptr || spare.contains(first.get())) continue;
    std::vector<Block>& segment = segments.emplace_back();
    for (const Block* block = first.get(); block != nullptr; block = block->next) {
      segment.push_back(*block);
    }
  }
  std::ranges::sort(segments, {}, [](const auto& segment) { return segment.front().address; });
  return segments;
}

MemoryStatistics Allocator::statistics() {
  const std::scoped_lock lock(mutex_);
  return statistics_;
}

void Allocator::reset_peaks() {
  const std::scoped_lock lock(mutex_);
  for_each_gauge(statistics_, [](Gauge& gauge) { gauge.peak = gauge.current; });
}

void Allocator::reset_totals() {
  const std::scoped_lock lock(mutex_);
  for_each_gauge(statistics_, [](Gauge& gauge) { gauge.increases = gauge.decreases = 0; });
  statistics_.retries = statistics_.failures = 0;
}

uint64_t Allocator::free_memory() {
  const std::scoped_lock lock(mutex_);
  const uint64_t total = context_.adapter.capabilities.total_memory;
  return std::min(total - std::min(total, current(statistics_.reserved_bytes)),
                  context_.adapter.heaps.room());
}

void Allocator::set_fraction(double fraction) {
  if (!(fraction >= 0 && fraction <= 1)) {
    raise(ErrorKind::Value, "The memory fraction is ", fraction, ". Use a value from 0 to 1.");
  }
  const std::scoped_lock lock(mutex_);
  fraction_ = fraction;
}

double Allocator::fraction() {
  const std::scoped_lock lock(mutex_);
  return fraction_;
}

uint64_t Allocator::limit() const {
  return static_cast<uint64_t>(fraction_ *
                               static_cast<double>(context_.adapter.capabilities.total_memory));
}

void Allocator::raise_out_of_memory(uint64_t bytes) {
  ++statistics_.failures;
  const uint64_t allocated = current(statistics_.allocated_bytes);
  const uint64_t reserved = current(statistics_.reserved_bytes);
  const uint64_t room = context_.adapter.heaps.room();
  raise(ErrorKind::OutOfMemory, context_.title(), " is out of memory: it cannot allocate ",
        format_bytes(bytes), " for ", current_operator(), ". ", format_bytes(allocated), " of ",
        format_bytes(limit()), " are allocated and ", format_bytes(reserved - allocated),
        " are cached. ",
        reserved + bytes <= limit() && reserved + room < limit()
            ? join("The driver has only ", format_bytes(room),
                   " left, as other programs use the GPU too. ")
            : "",
        "Use a smaller batch, or float16.");
}

}  // namespace hekla::gpu
