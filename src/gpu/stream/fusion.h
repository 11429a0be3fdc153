// Holds the last dispatch back, so that operations on its result can join it as its epilogue.
// Private to gpu/.
#pragma once

#include <cstddef>
#include <optional>

#include "gpu/stream/dispatch.h"

namespace hekla::gpu {

// Not thread-safe.
class Fusion {
 public:
  explicit Fusion(size_t push_constant_bytes) : push_constant_bytes_(push_constant_bytes) {}

  // Whether the dispatch's parameters leave room for an epilogue's.
  [[nodiscard]] bool can_hold(const Dispatch& dispatch) const { return has_room(dispatch, 0); }
  void hold(const Dispatch& dispatch, const EpilogueTarget& target);
  [[nodiscard]] bool is_holding() const { return held_.has_value(); }

  // From now until the next `join`, an epilogue is known to come.
  void expect_epilogue() { expects_epilogue_ = true; }
  [[nodiscard]] bool expects_epilogue() const { return expects_epilogue_; }
  // False if nothing that is held can take this epilogue.
  bool join(const Dispatch& epilogue, const EpilogueTarget& target);

  // The held dispatch, with all that has joined it.
  Dispatch release();

 private:
  [[nodiscard]] bool has_room(const Dispatch& dispatch, size_t more) const;

  size_t push_constant_bytes_;
  std::optional<Dispatch> held_;
  EpilogueTarget target_{};
  size_t own_bytes_ = 0;
  int epilogues_ = 0;
  bool has_generated_ = false;
  bool expects_epilogue_ = false;
};

}  // namespace hekla::gpu
