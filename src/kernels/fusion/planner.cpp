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

// Null while it has no plan, and is not yet worth one.
Planner::Entry* Planner::entry_for(const Trace& trace, Prologue prologue, bool is_urgent) {
  key_ = {static_cast<char>(trace.operations.size()), static_cast<char>(prologue.place),
          static_cast<char>(prologue.vector_width)};
  append_bytes(key_, trace.operations);
  append_bytes(key_, trace.operands);
  Entry& entry = entries_[key_];
  const bool is_due =
      !entry.plans.empty() || ++entry.sightings >= kSightingsBeforePlanning || is_urgent;
  return is_due ? &entry : nullptr;
}

const Kernel* Planner::prologue_for(const Trace& trace, Prologue prologue, bool is_urgent) {
  // A launch's first prologue must outlast the search for its second.
  if (entries_.size() >= kMostEntries && prologue.place == 0) entries_.clear();
  Entry* entry = entry_for(trace, prologue, is_urgent);
  if (entry == nullptr) return nullptr;
  if (entry->plans.empty()) {
    Plan& plan = entry->plans.emplace_back();
    const int end = static_cast<int>(trace.operations.size());
    const std::optional<Chain> chain = make_chain(trace, 0, end, prologue);
    if (std::optional<Kernel> kernel = chain ? Kernel::make(trace, *chain, 0, end) : std::nullopt) {
      plan.segments.push_back({0, end, {trace, *chain}, std::move(*kernel)});
    }
  }
  const std::vector<Segment>& segments = entry->plans[0].segments;
  return segments.empty() ? nullptr : &segments[0].kernel;
}

const Plan* Planner::plan_for(const Trace& trace, const gpu::Dispatch& producer, bool is_urgent) {
  if (entries_.size() >= kMostEntries) entries_.clear();
  Entry* entry = entry_for(trace, {}, is_urgent);
  if (entry == nullptr) return nullptr;
  std::vector<Plan>& plans = entry->plans;
  if (plans.empty()) plans.push_back(make_plan(trace, nullptr));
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
