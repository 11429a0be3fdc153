#include "kernels/fusion/pending_graph.h"

namespace hekla::kernels::fusion {

bool PendingGraph::add(const Addition& addition, std::span<const Streamed> streamed,
                       const gpu::Dispatch& dispatch, gpu::Outlet& outlet) {
  const bool is_producer = addition.operation.kind == Kind::Producer;
  const double time = outlet.time_of(dispatch);
  if (time > outlet.longest_dispatch() / 2) return false;
  if (!take_prologues(streamed, dispatch, outlet)) {
    // A long gemm gains little from an epilogue, and the program may count on its starting at once.
    if (is_producer && !expects_epilogue_ && !held_ && time > outlet.longest_batch() / 2)
      return false;
    const bool is_full =
        !sequence_.empty() &&
        (is_producer || !sequence_.has_room(addition, dispatch, time, outlet.longest_dispatch()));
    if (is_full || (has_consumer_ ? prologues_.are_needed_by(dispatch) : !prologues_.empty())) {
      flush(outlet);
    }
  }
  sequence_.add(addition, dispatch, time);
  return true;
}

bool PendingGraph::hold(std::span<const Streamed> streamed, const gpu::Dispatch& dispatch,
                        gpu::Outlet& outlet) {
  if (outlet.time_of(dispatch) > outlet.longest_dispatch() / 2 ||
      !take_prologues(streamed, dispatch, outlet)) {
    return false;
  }
  held_.emplace(dispatch);
  return true;
}

// If it finds any, all else has been sent.
bool PendingGraph::take_prologues(std::span<const Streamed> streamed, const gpu::Dispatch& dispatch,
                                  gpu::Outlet& outlet) {
  if (streamed.empty() || sequence_.empty()) return false;
  settle_prologues(outlet);
  if (!prologues_.empty()) flush(outlet);
  prologues_.take(sequence_, streamed, dispatch);
  if (prologues_.empty()) return false;
  sequence_.flush(device_, planner_, outlet);
  has_consumer_ = true;
  return true;
}

void PendingGraph::settle_prologues(gpu::Outlet& outlet) {
  if (!has_consumer_) return;
  if (!prologues_.empty()) {
    const gpu::Dispatch& consumer = held_ ? *held_ : sequence_.launch(0);
    if (const auto fused = prologues_.settle(device_, planner_, consumer, outlet)) {
      held_ ? void(held_.emplace(fused->contents())) : sequence_.replace_first(fused->contents());
    }
  }
  has_consumer_ = false;
  if (!held_) return;
  const gpu::Dispatch dispatch = *held_;
  held_.reset();
  outlet.send(dispatch);
}

void PendingGraph::flush(gpu::Outlet& outlet) {
  settle_prologues(outlet);
  sequence_.flush(device_, planner_, outlet);
  prologues_.flush(device_, planner_, outlet);
}

bool PendingGraph::forget(const gpu::Range& freed) noexcept {
  const bool is_loaded = prologues_.forget(freed);
  return sequence_.forget(freed) || is_loaded;
}

bool PendingGraph::join(const gpu::Dispatch& epilogue, const gpu::Range& result, DType dtype,
                        gpu::Outlet& outlet) {
  expects_epilogue_ = false;
  if (sequence_.size() != 1 || !sequence_.is_whole()) return false;
  settle_prologues(outlet);
  const Operation& operation = sequence_.trace().operations[0];
  const gpu::Range& own_range = sequence_.trace().ranges[0];
  const gpu::Dispatch& producer = sequence_.launch(0);
  if (!operation.takes_generated || operation.common != dtype ||
      producer.caller != epilogue.caller || own_range.begin != result.begin ||
      own_range.end != result.end) {
    return false;
  }
  for (const gpu::Access& read : epilogue.accesses) {
    for (const gpu::Access& own : producer.accesses) {
      if (own.writes && own.range.overlaps(read.range)) return false;
    }
  }
  gpu::Launch launch(device_, producer);
  launch.define("EPILOGUE", epilogue.variant.source).append(epilogue);
  sequence_.replace_first(launch.finish(producer.groups));
  flush(outlet);
  return true;
}

}  // namespace hekla::kernels::fusion
