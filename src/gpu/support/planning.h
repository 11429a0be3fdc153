// Which of a device's sets of capabilities an operator is planned by.
#pragma once

#include <cstdint>

namespace hekla::gpu {

enum class Planning : uint8_t {
  Fastest,     // By what has been timed.
  Repeatable,  // By nothing that has been timed, so that each run rounds alike.
  Portable,    // The fastest without matrix units.
};
inline constexpr int kPlannings = 3;

// This thread's. It changes only between operators, whose kernels must fit together.
Planning current_planning();
void refresh_planning();

void set_repeatability_switch(bool (*is_wanted)());
// For when a driver has refused a kernel that uses them.
void avoid_matrix_units();

}  // namespace hekla::gpu
