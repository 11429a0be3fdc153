#include "gpu/transfer.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "gpu/device.h"
#include "gpu/support/platform.h"
#include "gpu/vulkan/context.h"

namespace hekla::gpu {
namespace {

// Smaller pieces overlap the host's memcpy with the device's copy sooner; larger ones need fewer
// submissions.
constexpr uint64_t kPieceBytes = uint64_t{4} << 20;

// On unified memory, a smaller upload is staged if the device is busy, so that the host runs ahead.
// A larger one would have to wait for staging memory anyway.
constexpr uint64_t kLargestStagedUpload = 8 * kPieceBytes;

// Pinned memory on loan for one piece of a transfer.
class Staging {
 public:
  Staging(Device& device, uint64_t bytes)
      : pool_(device.pinned_memory()), pointer_(pool_.allocate(bytes)) {}
  ~Staging() { pool_.free_after(pointer_, last_use); }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  [[nodiscard]] std::byte* data() const { return pointer_; }
  [[nodiscard]] Location location() const { return pool_.locate(pointer_).value_or(Location{}); }

  Ticket last_use = 0;

 private:
  PinnedMemory& pool_;
  std::byte* pointer_;
};

Range host_range(const Location& location, uint64_t bytes) {
  return Range::of(reinterpret_cast<Address>(location.buffer->mapped) + location.offset, bytes);
}

Ticket record_upload(Device& device, Address destination, const Location& source, uint64_t bytes) {
  return device.stream().copy(device.allocator().locate(destination, bytes),
                              Range::of(destination, bytes), source, host_range(source, bytes));
}

Ticket record_download(Device& device, const Location& destination, Address source,
                       uint64_t bytes) {
  return device.stream().copy(destination, host_range(destination, bytes),
                              device.allocator().locate(source, bytes), Range::of(source, bytes));
}

// Where the host sees device memory; null where it must ask the stream for a copy.
std::byte* mapping_of(Device& device, Address address, uint64_t bytes) {
  if (!device.context().adapter.heaps.is_unified || device.stream().is_capturing()) {
    return nullptr;
  }
  const Location location = device.allocator().locate(address, bytes);
  return location.buffer->mapped != nullptr ? location.buffer->mapped + location.offset : nullptr;
}

}  // namespace

void wait_for_transfers(const void* pointer, bool writes) {
  if (is_forked_child()) return;
  for (int index = 0; index < kMaxDevices; ++index) {
    if (Device* open = device_if_open(index)) {
      const PinnedMemory::Transfers transfers = open->pinned_memory().transfers_of(pointer);
      open->stream().wait(writes ? transfers.last_use : transfers.last_write);
    }
  }
}

void upload(Device& device, Address destination, const void* source, uint64_t bytes,
            bool may_return_early) {
  if (bytes == 0) return;
  device.replicas().use(Range::of(destination, bytes), true);
  const auto pinned = device.pinned_memory().locate(source);
  if (!pinned) wait_for_transfers(source, false);
  if (std::byte* mapped = mapping_of(device, destination, bytes)) {
    // Any earlier command may use the destination, if only as the memory of a tensor since freed.
    Stream& stream = device.stream();
    const Ticket earlier = stream.latest();
    if ((pinned ? !may_return_early : bytes > kLargestStagedUpload) || stream.is_done(earlier)) {
      device.context().refuse_if_lost();
      stream.wait(earlier);
      std::memcpy(mapped, source, bytes);
      return;
    }
  }
  if (pinned) {
    const Ticket ticket = record_upload(device, destination, *pinned, bytes);
    device.pinned_memory().note_transfer(source, ticket, false);
    if (!may_return_early) device.stream().wait(ticket);
    return;
  }
  for (uint64_t done = 0; done < bytes; done += kPieceBytes) {
    const uint64_t count = std::min(kPieceBytes, bytes - done);
    Staging piece(device, count);
    std::memcpy(piece.data(), static_cast<const std::byte*>(source) + done, count);
    piece.last_use = record_upload(device, destination + done, piece.location(), count);
  }
}

void download(Device& device, void* destination, Address source, uint64_t bytes,
              bool may_return_early) {
  if (bytes == 0) return;
  device.replicas().use(Range::of(source, bytes), false);
  Stream& stream = device.stream();
  const auto pinned = device.pinned_memory().locate(destination);
  if (!pinned) wait_for_transfers(destination, true);
  const std::byte* mapped = mapping_of(device, source, bytes);
  if (mapped != nullptr && !(pinned && may_return_early)) {
    stream.synchronize_writes(Range::of(source, bytes));
    std::memcpy(destination, mapped, bytes);
    return;
  }
  if (pinned) {
    const Ticket ticket = record_download(device, *pinned, source, bytes);
    device.pinned_memory().note_transfer(destination, ticket, true);
    if (!may_return_early) stream.synchronize(ticket);
    return;
  }
  // The device fills one piece while the host empties the other.
  std::array<std::optional<Staging>, 2> pieces;
  const auto request = [&](uint64_t start) {
    const uint64_t count = std::min(kPieceBytes, bytes - start);
    Staging& piece = pieces[start / kPieceBytes % 2].emplace(device, count);
    piece.last_use = record_download(device, piece.location(), source + start, count);
    return &piece;
  };
  const Staging* next = request(0);
  for (uint64_t done = 0; done < bytes; done += kPieceBytes) {
    const Staging* piece = next;
    if (done + kPieceBytes < bytes) next = request(done + kPieceBytes);
    stream.synchronize(piece->last_use);
    std::memcpy(static_cast<std::byte*>(destination) + done, piece->data(),
                std::min(kPieceBytes, bytes - done));
  }
}

void copy_between(Device& to, Address destination, Device& from, Address source, uint64_t bytes) {
  if (bytes == 0) return;
  from.replicas().use(Range::of(source, bytes), false);
  if (const std::byte* mapped = mapping_of(from, source, bytes)) {
    from.stream().synchronize_writes(Range::of(source, bytes));
    upload(to, destination, mapped, bytes);
    return;
  }
  for (uint64_t done = 0; done < bytes; done += kPieceBytes) {
    const uint64_t count = std::min(kPieceBytes, bytes - done);
    Staging piece(from, count);
    piece.last_use = record_download(from, piece.location(), source + done, count);
    from.stream().synchronize(piece.last_use);
    upload(to, destination + done, piece.data(), count);
  }
}

}  // namespace hekla::gpu
