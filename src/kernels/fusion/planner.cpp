#include "kernels/fusion/planner.h"

#include <algorithm>
#include <array>
#include <limits>

namespace hekla::kernels::fusion {
namespace {

// Work that a program does once or twice is not worth compiling kernels for.
constexpr int kSightingsBeforePlanning = 3;
constexpr size_t kMostEntries = 4096;
constexpr size_t kMostPlans = 6;

// With `producer`, the plan suits the addresses that the operands have now.
Plan make_plan(const Trace& trace, const gpu::Dispatch* producer) {
  // The cheapest way to run the first so many operations, and its last launch.
  struct Prefix {
    double cost = std::numeric_limits<double>::infinity();
    int first = 0;
    std::optional<Chain> chain;
  };
  constexpr double kUnknownCost = 1e12;
  const int count = static_cast<int>(trace.operations.size());
  std::vector<Prefix> prefixes(count + 1);
  prefixes[0].cost = 0;
  for (int end = 1; end <= count; ++end) {
    for (int first = end - 1; first >= 0; --first) {
      std::optional<Chain> chain = make_chain(trace, first, end);
      const bool is_alone = first + 1 == end;
      if (!chain && !is_alone) continue;
      const double cost = prefixes[first].cost + (chain ? cost_of(trace, *chain) : kUnknownCost);
      if (is_alone) {
        prefixes[end] = {cost, first, std::nullopt};
      } else if (chain && cost < prefixes[end].cost &&
                 (producer == nullptr || Hazards(trace, *chain).are_absent(trace, *producer))) {
        prefixes[end] = {cost, first, std::move(chain)};
      }
    }
  }

  Plan plan{{}, prefixes[count].cost};
  for (int end = count; end > 0; end = prefixes[end].first) {
    const auto& [cost, first, chain] = prefixes[end];
    if (!chain) continue;
    if (std::optional<Kernel> kernel = Kernel::make(trace, *chain, first, end)) {
      plan.segments.push_back({first, end, {trace, *chain}, std::move(*kernel)});
    }
  }
  std::ranges::reverse(plan.segments);
  return plan;
}

template <class Items>
void append_bytes(std::string& text, const Items& items) {
  text.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(items[0]));
}

}  // namespace

const Plan* Planner::plan_for(const Trace& trace, const gpu::Dispatch& producer, bool is_urgent) {
  key_.assign(1, static_cast<char>(trace.operations.size()));
  append_bytes(key_, trace.operations);
  append_bytes(key_, trace.operands);
  if (entries_.size() == kMostEntries) entries_.clear();
  auto& [sightings, plans] = entries_[key_];
  if (plans.empty()) {
    if (++sightings < kSightingsBeforePlanning && !is_urgent) return nullptr;
    plans.push_back(make_plan(trace, nullptr));
  }
  const auto fitting = std::ranges::find_if(plans, [&](const Plan& plan) {
    return std::ranges::all_of(plan.segments, [&](const Segment& segment) {
      return segment.hazards.are_absent(trace, producer);
    });
  });
  if (fitting != plans.end()) return &*fitting;
  if (plans.size() == kMostPlans) return nullptr;
  Plan plan = make_plan(trace, &producer);
  const auto place = std::ranges::upper_bound(plans, plan.cost, {}, &Plan::cost);
  return &*plans.insert(place, std::move(plan));
}

}  // namespace hekla::kernels::fusion
