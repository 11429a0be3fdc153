#include "gpu/stream/held_launch.h"

#include <cstring>

namespace hekla::gpu {
namespace {

// Enough for a residual sum and its activation. Each further one would multiply the variants.
constexpr int kMostFollowers = 2;
constexpr size_t kWordBytes = 8;

}  // namespace

HeldLaunch::HeldLaunch(const Launch& launch, uint32_t groups, const Opening& opening)
    : groups(groups),
      launch_(launch),
      opening_(opening),
      own_bytes_(launch_.align(kWordBytes).size_) {}

bool HeldLaunch::has_room(const Launch& launch, size_t more, size_t push_constant_bytes) {
  // The last word is the zero that finish() appends.
  return Launch::kHeaderBytes + launch.size_ + more + kWordBytes <= push_constant_bytes;
}

bool HeldLaunch::join(const Launch& follower, const Opening& opening, size_t push_constant_bytes) {
  const bool is_welcome = opening.is_for_program ? opening_.is_for_program && followers_ == 0
                                                 : !has_program_ && followers_ < kMostFollowers;
  if (!is_welcome || follower.caller_ != launch_.caller_ || opening.kind != opening_.kind ||
      opening.result.begin != opening_.result.begin || opening.result.end != opening_.result.end ||
      !has_room(launch_, follower.size_, push_constant_bytes)) {
    return false;
  }
  for (const Access& read : follower.accesses_) {
    for (const Access& own : launch_.accesses_) {
      if (own.writes && own.range.overlaps(read.range)) return false;
    }
  }
  for (const Access& read : follower.accesses_) launch_.accesses_.push_back(read);
  for (Definition definition : follower.variant_.definitions) {
    definition.suffix = followers_;
    launch_.variant_.definitions.push_back(definition);
  }
  std::memcpy(launch_.parameters_.data() + launch_.size_, follower.parameters_.data(),
              follower.size_);
  launch_.size_ += follower.size_;
  launch_.operations_ += follower.operations_;
  ++followers_;
  has_program_ = opening.is_for_program;
  return true;
}

const Launch& HeldLaunch::finish() {
  if (followers_ == 0) return launch_;
  launch_.push<uint64_t>(0);
  return launch_.define("FOLLOWERS", followers_)
      .define("FOLLOWER_WORDS", (launch_.size_ - own_bytes_) / kWordBytes);
}

}  // namespace hekla::gpu
