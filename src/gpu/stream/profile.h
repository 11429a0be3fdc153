// The times of a stream's commands, while somebody asks for them. Private to gpu/.
#pragma once

#include <cstdint>
#include <vector>

#include "gpu/stream/kernel_time.h"
#include "gpu/stream/timestamps.h"

namespace hekla::gpu {

// Several listeners may overlap. Not thread-safe.
class Profile {
 public:
  explicit Profile(const Context& context) : timestamps_(context) {}

  Timestamps& timestamps() { return timestamps_; }

  [[nodiscard]] bool is_on() const { return listeners_ > 0; }
  [[nodiscard]] size_t size() const { return entries_.size(); }

  void add_listener() { ++listeners_; }
  void remove_listener();

  void add(KernelTime command, uint32_t start, uint32_t end) {
    entries_.push_back({std::move(command), start, end});
  }
  // The commands between two marks, which must have finished, on the host's clock.
  [[nodiscard]] std::vector<KernelTime> between(const ProfileMark& first,
                                                const ProfileMark& last) const;

 private:
  struct Entry {
    KernelTime command;
    uint32_t start;
    uint32_t end;
  };

  Timestamps timestamps_;
  int listeners_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace hekla::gpu
