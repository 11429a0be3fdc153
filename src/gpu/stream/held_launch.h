// A launch that is not yet recorded, so that operations on its result can still join it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/launch.h"

namespace hekla::gpu {

class HeldLaunch {
 public:
  HeldLaunch(const Launch& launch, uint32_t groups, const Opening& opening);

  // Whether the parameters, with `more` bytes from followers, are still push constants.
  static bool has_room(const Launch& launch, size_t more, size_t push_constant_bytes);

  bool join(const Launch& follower, const Opening& opening, size_t push_constant_bytes);
  // The launch with all that has joined it. Call it once.
  const Launch& finish();

  const char* operator_name = current_operator();
  uint32_t groups;

 private:
  Launch launch_;
  Opening opening_;
  bool has_program_ = false;
  int followers_ = 0;
  size_t own_bytes_;
};

}  // namespace hekla::gpu
