#include "gpu/support/planning.h"

#include <atomic>

namespace hekla::gpu {
namespace {

std::atomic<bool (*)()> repeatability_switch{+[] { return false; }};
std::atomic<Planning> quickest{Planning::Fastest};
thread_local Planning planning = Planning::Fastest;

}  // namespace

Planning current_planning() { return planning; }

void refresh_planning() {
  planning = repeatability_switch.load()() ? Planning::Repeatable : quickest.load();
}

void set_repeatability_switch(bool (*is_wanted)()) { repeatability_switch = is_wanted; }
void avoid_matrix_units() { quickest = Planning::Portable; }

}  // namespace hekla::gpu
