// Dispatches that wait, in order, behind one whose kernel is still being built. Meanwhile the
// program runs on and asks for its next kernels, so several are built at once. Private to gpu/.
#pragma once

#include <deque>
#include <vector>

#include "gpu/stream/dispatch.h"
#include "gpu/stream/recorder.h"
#include "gpu/vulkan/pipelines.h"

namespace hekla::gpu {

// When the driver lacks memory, a dispatch either raises and does nothing, or returns and runs. One
// that cannot be recorded after its call has returned waits here, and the next command tries it
// again. So does the rest of a long one that has paused for the device. Not thread-safe.
class CompileQueue {
 public:
  // `most_time` keeps the backlog short: programs put their next wait under time limits.
  CompileQueue(const Context& context, Pipelines& pipelines, Batches& batches, Recorder& recorder,
               double most_time);

  // Records the dispatch now if it can, and otherwise queues it.
  void add(const Dispatch& dispatch, Progress progress);
  // Records all that waits.
  void drain();
  void clear() { items_.clear(); }

  // Whether a long dispatch waits for the device to catch up.
  [[nodiscard]] bool is_paused() const { return is_paused_; }
  void resume();

  // Whether `add` may return before the kernel is built.
  void set_runs_ahead(bool runs_ahead) { runs_ahead_ = runs_ahead; }

 private:
  struct Item {
    Dispatch dispatch;
    Pipeline& pipeline;
    Progress progress;
    double time;
    int failed_builds = 0;
  };

  void record(const Dispatch& dispatch, const Pipeline& pipeline, Progress& progress,
              bool may_pause);
  void add_to_capture(Recording& capture, const Dispatch& dispatch, Pipeline& pipeline,
                      Progress progress);
  void add_behind_others(const Dispatch& dispatch, Pipeline& pipeline, Progress progress);
  void push(const Dispatch& dispatch, Pipeline& pipeline, Progress progress);
  void forget(const Item& item);
  void pop_oldest();
  // Whether the oldest is ready, or must be waited for.
  [[nodiscard]] bool is_due() const;
  void record_waiting(bool all, bool may_pause);
  // A dispatch whose kernel cannot be built raises, and those behind it keep their places.
  void build_oldest();

  const Context& context_;
  Pipelines& pipelines_;
  Batches& batches_;
  Recorder& recorder_;
  double most_time_;
  std::deque<Item> items_;
  std::vector<const Pipeline*> unbuilt_;
  double time_ = 0;
  bool runs_ahead_ = true;
  bool is_paused_ = false;
};

}  // namespace hekla::gpu
