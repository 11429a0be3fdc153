#include "gpu/stream/capture.h"

#include "gpu/stream/sequencer.h"
#include "gpu/support/error.h"

namespace hekla::gpu {

Capture::Capture(const Context& context, Pipelines& pipelines, Faults& faults, Sequencer& live)
    : context_(context), pipelines_(pipelines), faults_(faults), live_(live) {}

Capture::~Capture() = default;

void Capture::begin(Recording& recording, bool is_private) {
  refuse("begin a capture");
  const auto lock = live_.enter();
  if (captured_ != 0) {
    raise(ErrorKind::Runtime, "Cannot begin a capture while another thread's graph is being ",
          "captured on ", context_.title(), ". Capture one at a time.");
  }
  if (!own_) own_ = std::make_unique<Sequencer>(context_, pipelines_, faults_);
  recording.label = context_.history.next_graph_label();
  own_->begin_capture(recording);
  is_private_ = is_private;
  captured_ = is_private ? this_thread() : current_caller();
}

void Capture::end() {
  try {
    own_->end_capture();
  } catch (...) {
    captured_ = 0;
    throw;
  }
  captured_ = 0;
}

void Capture::refuse(const char* action) const {
  if (!is_on()) return;
  raise(ErrorKind::Runtime, current_operator(), ": cannot ", action,
        " while a graph is being captured, because the captured work has not run. Do it before "
        "the capture, or after a replay.");
}

}  // namespace hekla::gpu
