#include "gpu/stream/compile_queue.h"

#include <exception>

#include "gpu/support/error.h"

namespace hekla::gpu {
namespace {

constexpr size_t kMostItems = 512;
// A dispatch whose kernel the driver has had no memory for this often is given up, so that the
// device's tensors can be read again.
constexpr int kMostFailedBuilds = 8;

}  // namespace

CompileQueue::CompileQueue(const Context& context, Pipelines& pipelines, Batches& batches,
                           Recorder& recorder, double most_time)
    : context_(context),
      pipelines_(pipelines),
      batches_(batches),
      recorder_(recorder),
      most_time_(most_time) {}

void CompileQueue::add(const Dispatch& dispatch, Progress progress) {
  Pipeline& pipeline = pipelines_.request(dispatch.variant);
  if (Recording* capture = batches_.capture()) {
    add_to_capture(*capture, dispatch, pipeline, progress);
  } else if (items_.empty() && pipeline.is_ready) {
    try {
      record(dispatch, pipeline, progress, /*may_pause=*/true);
    } catch (const std::exception&) {
      context_.refuse_if_lost();
      if (!progress.is_owed()) throw;
    }
    if (progress.next_group < dispatch.groups && !recorder_.is_closed())
      push(dispatch, pipeline, progress);
  } else if (!recorder_.is_closed()) {
    add_behind_others(dispatch, pipeline, progress);
  }
}

void CompileQueue::drain() {
  record_waiting(/*all=*/true, /*may_pause=*/false);
  batches_.keep_promise();
}

void CompileQueue::resume() {
  is_paused_ = false;
  try {
    record_waiting(!runs_ahead_, /*may_pause=*/true);
    if (items_.empty()) batches_.keep_promise();
  } catch (const std::exception&) {
    // The dispatch has begun, so it stays queued, and drain() tries again.
    context_.refuse_if_lost();
  }
}

void CompileQueue::record(const Dispatch& dispatch, const Pipeline& pipeline, Progress& progress,
                          bool may_pause) {
  if (!recorder_.dispatch(dispatch, pipeline, progress, may_pause)) is_paused_ = true;
}

void CompileQueue::add_to_capture(Recording& capture, const Dispatch& dispatch, Pipeline& pipeline,
                                  Progress progress) {
  try {
    pipelines_.finish(pipeline);
    for (const Access& access : dispatch.accesses) capture.touched.push_back(access.range.begin);
    record(dispatch, pipeline, progress, /*may_pause=*/false);
  } catch (...) {
    if (progress.is_owed()) capture.lacks_commands = true;
    throw;
  }
}

void CompileQueue::add_behind_others(const Dispatch& dispatch, Pipeline& pipeline,
                                     Progress progress) {
  push(dispatch, pipeline, progress);
  try {
    record_waiting(!runs_ahead_, /*may_pause=*/true);
  } catch (const std::exception&) {
    if (progress.was_held || items_.empty()) throw;
    if (items_.back().progress.is_owed()) return;
    forget(items_.back());
    items_.pop_back();
    throw;
  }
  try {
    if (items_.empty()) batches_.keep_promise();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): drain() tries again.
  }
}

void CompileQueue::push(const Dispatch& dispatch, Pipeline& pipeline, Progress progress) {
  batches_.promise();
  const double time = recorder_.time_of(dispatch, &pipeline);
  items_.push_back({dispatch, pipeline, progress, time});
  time_ += time;
  std::erase_if(unbuilt_,
                [&](const Pipeline* each) { return each == &pipeline || each->is_ready; });
  if (!pipeline.is_ready) unbuilt_.push_back(&pipeline);
}

void CompileQueue::forget(const Item& item) {
  time_ = items_.size() == 1 ? 0 : time_ - item.time;
  std::erase(unbuilt_, &item.pipeline);
}

void CompileQueue::pop_oldest() {
  forget(items_.front());
  items_.pop_front();
}

bool CompileQueue::is_due() const {
  return items_.front().pipeline.is_ready || unbuilt_.size() > pipelines_.thread_count() ||
         time_ > most_time_ || items_.size() > kMostItems;
}

void CompileQueue::record_waiting(bool all, bool may_pause) {
  while (!items_.empty() && (all || is_due())) {
    Item& oldest = items_.front();
    const OperatorScope scope(oldest.dispatch.operator_name);
    build_oldest();
    record(oldest.dispatch, oldest.pipeline, oldest.progress, may_pause);
    if (oldest.progress.next_group < oldest.dispatch.groups && !recorder_.is_closed()) return;
    pop_oldest();
  }
}

void CompileQueue::build_oldest() {
  Item& oldest = items_.front();
  try {
    pipelines_.finish(oldest.pipeline);
  } catch (const std::exception&) {
    const bool may_pass = Pipelines::is_worth_retrying(oldest.pipeline);
    if (may_pass && ++oldest.failed_builds < kMostFailedBuilds) throw;
    pop_oldest();
    if (!may_pass) throw;
    raise(ErrorKind::Runtime, current_operator(), ": the driver has had no memory to build this ",
          "operator's kernel in ", kMostFailedBuilds, " attempts, so it will not run. Its ",
          "result, and all that is computed from it, is wrong. Other tensors are intact.");
  }
}

}  // namespace hekla::gpu
