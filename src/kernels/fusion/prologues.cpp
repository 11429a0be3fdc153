#include "kernels/fusion/prologues.h"

#include <algorithm>
#include <ranges>
#include <string>

namespace hekla::kernels::fusion {
namespace {

bool is_same(const gpu::Range& left, const gpu::Range& right) {
  return left.origin == right.origin && left.begin == right.begin && left.end == right.end;
}

// The pairs of accesses for which the order of two launches matters.
int conflicts(const gpu::Dispatch& first, const gpu::Dispatch& second) {
  int count = 0;
  for (const gpu::Access& one : first.accesses) {
    for (const gpu::Access& other : second.accesses) {
      count += (one.writes || other.writes) && one.range.overlaps(other.range) ? 1 : 0;
    }
  }
  return count;
}

int result_of(const Sequence& sequence) { return sequence.trace().operations.back().first_operand; }

// The last map that makes all of `operand`, and those of its size whose results only lead there.
Sequence::Choice makers_of(const Trace& trace, const gpu::Range& operand) {
  Sequence::Choice chosen;
  int64_t count = 0;
  for (size_t number = trace.operations.size(); number-- > 0;) {
    const Operation& operation = trace.operations[number];
    const Operand& result = trace.operands[operation.first_operand];
    const int64_t own = count_of(operation.sizes, 0, operation.rank);
    if (operation.kind != Kind::Map) continue;
    if (chosen.none()) {
      chosen[number] = is_same(trace.ranges[operation.first_operand], operand);
      count = own;
    } else {
      chosen[number] = result.is_dead && own == count && result.last_reader != kNone &&
                       chosen[result.last_reader];
    }
  }
  return chosen;
}

// Whether the consumer needs the chosen operations only for its one load of `operand`, and no other
// operation needs them at all.
bool can_run_last(const Sequence& sequence, Sequence::Choice chosen, const gpu::Range& operand,
                  const gpu::Dispatch& consumer) {
  const Trace& trace = sequence.trace();
  for (int number = 0; number < sequence.size(); ++number) {
    if (!chosen[number]) continue;
    const bool makes = is_same(trace.ranges[trace.operations[number].first_operand], operand);
    if (conflicts(sequence.launch(number), consumer) != (makes ? 1 : 0)) return false;
    for (int later = number + 1; later < sequence.size(); ++later) {
      if (!chosen[later] && conflicts(sequence.launch(number), sequence.launch(later)) > 0) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

bool Prologues::empty() const { return std::ranges::all_of(sequences_, &Sequence::empty); }

void Prologues::take(Sequence& from, std::span<const Streamed> operands,
                     const gpu::Dispatch& consumer) {
  for (size_t place = 0; place < operands.size(); ++place) {
    const gpu::Range& range = operands[place].range;
    const Sequence::Choice chosen = makers_of(from.trace(), range);
    if (chosen.none() || !from.is_whole() || from.launch(0).caller != consumer.caller ||
        !can_run_last(from, chosen, range, consumer)) {
      continue;
    }
    // In the consumer they all run at once.
    bool is_apart = true;
    for (int number = 0; number < from.size(); ++number) {
      for (int taken = 0; chosen[number] && taken < sequences_[0].size(); ++taken) {
        is_apart &= conflicts(from.launch(number), sequences_[0].launch(taken)) == 0;
      }
    }
    if (!is_apart) continue;
    from.move_to(sequences_[place], chosen);
    widths_[place] = operands[place].vector_width;
  }
}

bool Prologues::are_needed_by(const gpu::Dispatch& dispatch) const {
  return std::ranges::any_of(sequences_, [&](const Sequence& sequence) {
    if (sequence.empty() || sequence.trace().operands[result_of(sequence)].is_dead) return false;
    return std::ranges::any_of(dispatch.accesses, [&](const gpu::Access& access) {
      return access.range.overlaps(sequence.trace().ranges[result_of(sequence)]);
    });
  });
}

bool Prologues::forget(const gpu::Range& freed) noexcept {
  bool is_loaded = false;
  for (Sequence& sequence : sequences_) is_loaded |= sequence.forget(freed);
  return is_loaded;
}

std::optional<gpu::Launch> Prologues::settle(gpu::Device& device, Planner& planner,
                                             const gpu::Dispatch& consumer, gpu::Outlet& outlet) {
  std::optional<gpu::Launch> fused = fuse(device, planner, consumer, outlet);
  if (fused) std::ranges::for_each(sequences_, &Sequence::clear);
  flush(device, planner, outlet);
  return fused;
}

void Prologues::flush(gpu::Device& device, Planner& planner, gpu::Outlet& outlet) {
  for (Sequence& sequence : std::views::reverse(sequences_)) {
    if (!sequence.empty()) sequence.flush(device, planner, outlet);
  }
}

std::optional<gpu::Launch> Prologues::fuse(gpu::Device& device, Planner& planner,
                                           const gpu::Dispatch& consumer,
                                           gpu::Outlet& outlet) const {
  std::array<const Kernel*, kMostStreamed> kernels{};
  bool is_planned = true;
  for (int place = 0; place < kMostStreamed; ++place) {
    const Sequence& sequence = sequences_[place];
    if (sequence.empty()) continue;
    if (!sequence.is_whole() || !sequence.trace().operands[result_of(sequence)].is_dead) {
      return std::nullopt;
    }
    kernels[place] =
        planner.prologue_for(sequence.trace(), {place, widths_[place]}, outlet.is_capturing());
    is_planned &= kernels[place] != nullptr;
  }
  if (!is_planned) return std::nullopt;

  std::optional<gpu::Launch> launch(std::in_place, device, consumer);
  std::string name;
  size_t words = 0;
  for (int place = 0; place < kMostStreamed; ++place) {
    if (kernels[place] == nullptr) continue;
    const Trace& trace = sequences_[place].trace();
    launch->forget_access(trace.ranges[result_of(sequences_[place])])
        .define("PROLOGUE_START", words, place);
    words += kernels[place]->add_as_prologue(*launch, trace, place);
    name.append(kernels[place]->name()).append(" + ");
  }
  launch->define("PROLOGUE_WORDS", words)
      .named(lasting_name(name + consumer.operator_name, consumer.operator_name))
      .finish(consumer.groups);
  if (!outlet.is_built(launch->contents().variant)) return std::nullopt;
  return launch;
}

}  // namespace hekla::kernels::fusion
