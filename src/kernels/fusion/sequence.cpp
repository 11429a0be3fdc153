#include "kernels/fusion/sequence.h"

#include <algorithm>
#include <utility>

namespace hekla::kernels::fusion {

bool Sequence::has_room(const Addition& addition, const gpu::Dispatch& dispatch, double time,
                        double longest) const {
  return !has_ended_ && sent_ == 0 && trace_.operations.size() < kMostOperations &&
         trace_.operands.size() + addition.operands.size() <= kMostOperands &&
         time_ + time <= longest && dispatch.caller == launch(0).caller;
}

void Sequence::add(const Addition& addition, const gpu::Dispatch& dispatch, double time) {
  const auto number = static_cast<int16_t>(trace_.operations.size());
  const auto first = static_cast<int16_t>(trace_.operands.size());
  launches_[number].emplace(dispatch);
  time_ += time;
  Operation& operation = trace_.operations.emplace_back(addition.operation);
  operation.name = dispatch.operator_name;
  operation.first_operand = first;
  for (size_t index = 0; index < addition.operands.size(); ++index) {
    trace_.operands.emplace_back(addition.operands[index]).operation = number;
    trace_.ranges.push_back(addition.ranges[index]);
  }
  operation.end_operand = static_cast<int16_t>(trace_.operands.size());

  for (int index = first; index < operation.end_operand; ++index) {
    if (trace_.operands[index].role == Role::Read) link(index);
  }
  // A dense output replaces what its range held.
  const Operand& output = trace_.operands[first];
  const gpu::Range& written = trace_.ranges[first];
  if (operation.kind == Kind::Map &&
      std::cmp_equal(written.end - written.begin,
                     count_of(operation.sizes, 0, operation.rank) * size_of(output.dtype))) {
    kill_results_within(written);
    trace_.operands[first].is_dead = false;
  }
}

void Sequence::replace_first(const gpu::Dispatch& dispatch) {
  launches_[0].emplace(dispatch);
  trace_.operations[0].name = dispatch.operator_name;
}

void Sequence::move_to(Sequence& later, Choice chosen) {
  // What they read of the others' results must be stored.
  for (size_t reader = 0; reader < trace_.operands.size(); ++reader) {
    const Operand& input = trace_.operands[reader];
    if (input.role != Role::Read || !chosen[input.operation]) continue;
    for (size_t index = 0; index < reader; ++index) {
      Operand& output = trace_.operands[index];
      if (!chosen[output.operation] && trace_.ranges[index].overlaps(trace_.ranges[reader])) {
        output.is_dead = false;
      }
    }
  }
  later.keep(*this, chosen);
  keep(*this, ~chosen);
}

// `from` may be this sequence.
void Sequence::keep(const Sequence& from, Choice chosen) {
  const Trace all = from.trace_;
  std::array<int16_t, kMostOperations> operations{};
  std::array<int16_t, kMostOperands> operands{};
  operations.fill(kNone);
  operands.fill(kNone);
  trace_.operations.clear();
  trace_.operands.clear();
  trace_.ranges.clear();
  for (size_t number = 0; number < all.operations.size(); ++number) {
    if (!chosen[number]) continue;
    operations[number] = static_cast<int16_t>(size());
    if (&from != this || std::cmp_not_equal(size(), number)) {
      launches_[size()].emplace(from.launch(static_cast<int>(number)));
    }
    Operation& operation = trace_.operations.emplace_back(all.operations[number]);
    for (int index = operation.first_operand; index < operation.end_operand; ++index) {
      operands[index] = static_cast<int16_t>(trace_.operands.size());
      trace_.operands.push_back(all.operands[index]);
      trace_.ranges.push_back(all.ranges[index]);
    }
    operation.first_operand = operands[operation.first_operand];
    operation.end_operand = static_cast<int16_t>(trace_.operands.size());
  }
  for (Operand& operand : trace_.operands) {
    operand.operation = operations[operand.operation];
    if (operand.last_reader != kNone) operand.last_reader = operations[operand.last_reader];
    if (operand.role != Role::Read) continue;
    if (operand.source != kNone) operand.source = operands[operand.source];
    if (operand.source == kNone) operand.offset = 0;
    operand.twin = operands[operand.twin];
    if (operand.twin == kNone)
      operand.twin = static_cast<int16_t>(&operand - trace_.operands.data());
  }
}

void Sequence::link(int reader) {
  Operand& input = trace_.operands[reader];
  const gpu::Range& range = trace_.ranges[reader];
  for (int index = 0; index < trace_.operations[input.operation].first_operand; ++index) {
    Operand& output = trace_.operands[index];
    if (output.role != Role::Written || output.is_dead || !trace_.ranges[index].overlaps(range)) {
      continue;
    }
    output.last_reader = input.operation;
    input.source = static_cast<int16_t>(index);
  }
  if (input.source != kNone) {
    const auto bytes = static_cast<int64_t>(range.origin - trace_.ranges[input.source].origin);
    // A clamped offset lies outside every source, and so keeps the two from being fused.
    input.offset = static_cast<int32_t>(
        std::clamp<int64_t>(bytes / size_of(input.dtype), INT32_MIN, INT32_MAX));
  }
  const auto is_twin = [&](int index) {
    const Operand& other = trace_.operands[index];
    const gpu::Range& theirs = trace_.ranges[index];
    return other.role == Role::Read && theirs.origin == range.origin &&
           theirs.begin == range.begin && theirs.end == range.end && other.source == input.source &&
           size_of(other.dtype) == size_of(input.dtype);
  };
  input.twin = 0;
  while (!is_twin(input.twin)) ++input.twin;
}

void Sequence::kill_results_within(const gpu::Range& range) noexcept {
  for (size_t index = 0; index < trace_.operands.size(); ++index) {
    Operand& operand = trace_.operands[index];
    if (operand.role == Role::Written && trace_.ranges[index].begin >= range.begin &&
        trace_.ranges[index].end <= range.end) {
      operand.is_dead = true;
    }
  }
}

bool Sequence::forget(const gpu::Range& freed) noexcept {
  if (trace_.operations.empty()) return false;
  kill_results_within(freed);
  const Operation& last = trace_.operations.back();
  const int result = last.first_operand + (last.kind == Kind::Reduction ? last.inputs : 0);
  has_ended_ |= result < last.end_operand && trace_.operands[result].is_dead;
  for (size_t index = 0; index < trace_.operands.size(); ++index) {
    const Operand& operand = trace_.operands[index];
    const bool is_loaded =
        operand.role == Role::Read &&
        (operand.source == kNone ||
         trace_.operations[trace_.operands[operand.source].operation].is_anchor());
    if (is_loaded && trace_.ranges[index].overlaps(freed)) return true;
  }
  return trace_.operations[0].kind == Kind::Producer && launches_[0] &&
         std::ranges::any_of(launches_[0]->accesses, [&](const gpu::Access& access) {
           const bool is_result = access.writes && access.range.origin == trace_.ranges[0].origin;
           return !is_result && access.range.overlaps(freed);
         });
}

void Sequence::send_alone(int end, gpu::Outlet& outlet) {
  while (sent_ < end) outlet.send(launches_[sent_++].value());
}

void Sequence::flush(gpu::Device& device, Planner& planner, gpu::Outlet& outlet) {
  const Plan* plan = size() > 1 && sent_ == 0
                         ? planner.plan_for(trace_, launch(0), outlet.is_capturing())
                         : nullptr;
  for (const Segment& segment :
       plan != nullptr ? std::span(plan->segments) : std::span<const Segment>()) {
    send_alone(segment.first, outlet);
    const gpu::Launch fused = segment.kernel.launch(device, trace_, launches_);
    if (!outlet.is_built(fused.contents().variant)) continue;
    sent_ = segment.end;
    outlet.send(fused.contents());
  }
  send_alone(size(), outlet);
  clear();
}

void Sequence::clear() {
  trace_.operations.clear();
  trace_.operands.clear();
  trace_.ranges.clear();
  sent_ = 0;
  time_ = 0;
  has_ended_ = false;
}

}  // namespace hekla::kernels::fusion
