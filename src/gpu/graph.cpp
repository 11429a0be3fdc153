#include "gpu/graph.h"

#include <utility>

#include "gpu/stream/batches.h"
#include "gpu/support/error.h"
#include "gpu/support/interruption.h"

namespace hekla::gpu {

Graph::Graph(Device& device, int64_t arena, bool is_private)
    : device_(device), arena_(arena), recording_(std::make_unique<Recording>()) {
  device.stream().capture().begin(*recording_, is_private);
  device.allocator().join_arena(arena);
  device.allocator().choose_arena(arena);
}

Graph::~Graph() {
  const Uninterrupted in_a_destructor;
  try {
    if (state_ == State::Capturing) end_capture();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody wants the capture.
  }
  try {
    device_.stream().wait(last_replay_);
  } catch (const std::exception&) {
    // The replay may still be running, so what it uses must stay.
    using Remains = std::pair<decltype(recording_), decltype(segments_)>;
    device_.context().keep(std::make_shared<Remains>(std::move(recording_), std::move(segments_)));
  }
  device_.allocator().leave_arena(arena_);
}

void Graph::end_capture() {
  if (state_ != State::Capturing)
    raise(ErrorKind::Runtime, "This graph's capture has already ended.");
  state_ = State::Failed;
  device_.allocator().choose_arena(0);
  device_.stream().capture().end();
  if (recording_->lacks_commands) {
    raise(ErrorKind::Runtime,
          "The graph's capture failed, because a kernel could not be recorded. Capture it again.");
  }
  segments_ = device_.allocator().share_segments(recording_->touched);
  state_ = State::Ready;
}

void Graph::replay() {
  if (state_ != State::Ready) {
    raise(ErrorKind::Runtime,
          "This graph cannot be replayed, because its capture has not ended well.");
  }
  // A recording does not tell its reads from its writes.
  for (size_t index = 0; !device_.replicas().empty() && index < recording_->touched.size();
       ++index) {
    device_.replicas().use(Range::of(recording_->touched[index], 1), true);
  }
  last_replay_ = device_.stream().replay(*recording_);
}

}  // namespace hekla::gpu
