// Cuts a trace into launches, and remembers the cuts for when it comes again.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "kernels/fusion/kernel.h"

namespace hekla::kernels::fusion {

// The operations from `first` up to `end`. Those that no segment has keep their own launches.
struct Segment {
  int first;
  int end;
  Hazards hazards;
  Kernel kernel;
};

struct Plan {
  std::vector<Segment> segments;
  double cost;
};

class Planner {
 public:
  // Null while the trace has been seen too seldom to be worth a plan, unless that `is_urgent`.
  // `producer` is the trace's first launch.
  const Plan* plan_for(const Trace& trace, const gpu::Dispatch& producer, bool is_urgent);
  // Null too if the trace cannot be one prologue.
  const Kernel* prologue_for(const Trace& trace, Prologue prologue, bool is_urgent);

 private:
  struct Entry {
    int sightings = 0;
    // The cheapest first. The others are for when operands share memory.
    std::vector<Plan> plans;
  };

  Entry* entry_for(const Trace& trace, Prologue prologue, bool is_urgent);

  std::string key_;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace hekla::kernels::fusion
