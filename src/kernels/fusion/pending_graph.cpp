#include "kernels/fusion/pending_graph.h"

#include <algorithm>
#include <utility>

namespace hekla::kernels::fusion {

bool PendingGraph::add(const Addition& addition, const gpu::Dispatch& dispatch,
                       gpu::Outlet& outlet) {
  // A long gemm gains little from an epilogue, and the program may count on its starting at once.
  const bool is_producer = addition.operation.kind == Kind::Producer;
  const double time = outlet.time_of(dispatch);
  if (time >
      (is_producer && !expects_epilogue_ ? outlet.longest_batch() : outlet.longest_dispatch()) /
          2) {
    return false;
  }
  if (!trace_.operations.empty() &&
      (is_producer || has_ended_ || sent_ > 0 || trace_.operations.size() == kMostOperations ||
       trace_.operands.size() + addition.operands.size() > kMostOperands ||
       time_ + time > outlet.longest_dispatch() ||
       dispatch.caller != launches_[0].value().caller)) {
    flush(outlet);
  }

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
  return true;
}

void PendingGraph::link(int reader) {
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

void PendingGraph::kill_results_within(const gpu::Range& range) noexcept {
  for (size_t index = 0; index < trace_.operands.size(); ++index) {
    Operand& operand = trace_.operands[index];
    if (operand.role == Role::Written && trace_.ranges[index].begin >= range.begin &&
        trace_.ranges[index].end <= range.end) {
      operand.is_dead = true;
    }
  }
}

bool PendingGraph::forget(const gpu::Range& freed) noexcept {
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
           return !access.writes && access.range.overlaps(freed);
         });
}

void PendingGraph::send_alone(int end, gpu::Outlet& outlet) {
  while (sent_ < end) outlet.send(launches_[sent_++].value());
}

void PendingGraph::flush(gpu::Outlet& outlet) {
  const int count = static_cast<int>(trace_.operations.size());
  const Plan* plan = count > 1 && sent_ == 0
                         ? planner_.plan_for(trace_, launches_[0].value(), outlet.is_capturing())
                         : nullptr;
  for (const Segment& segment :
       plan != nullptr ? std::span(plan->segments) : std::span<const Segment>()) {
    send_alone(segment.first, outlet);
    const gpu::Launch launch = segment.kernel.launch(device_, trace_, launches_);
    if (!outlet.is_built(launch.contents().variant)) continue;
    sent_ = segment.end;
    outlet.send(launch.contents());
  }
  send_alone(count, outlet);
  trace_.operations.clear();
  trace_.operands.clear();
  trace_.ranges.clear();
  sent_ = 0;
  time_ = 0;
  has_ended_ = false;
}

bool PendingGraph::join(const gpu::Dispatch& epilogue, const gpu::Range& result, DType dtype,
                        gpu::Outlet& outlet) {
  expects_epilogue_ = false;
  if (trace_.operations.size() != 1 || sent_ > 0) return false;
  const Operation& operation = trace_.operations[0];
  const gpu::Dispatch& producer = launches_[0].value();
  if (!operation.takes_generated || operation.common != dtype ||
      producer.caller != epilogue.caller || trace_.ranges[0].begin != result.begin ||
      trace_.ranges[0].end != result.end) {
    return false;
  }
  for (const gpu::Access& read : epilogue.accesses) {
    for (const gpu::Access& own : producer.accesses) {
      if (own.writes && own.range.overlaps(read.range)) return false;
    }
  }
  gpu::Launch launch(device_, producer);
  launch.define("EPILOGUE", epilogue.variant.source).append(epilogue);
  launches_[0].emplace(launch.finish(producer.groups));
  flush(outlet);
  return true;
}

}  // namespace hekla::kernels::fusion
