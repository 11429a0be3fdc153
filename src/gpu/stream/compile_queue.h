// Launches that wait, in order, behind one whose kernel is still being built. Meanwhile the program
// runs on and asks for its next kernels, so several are built at once. Private to gpu/.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

#include "gpu/launch.h"
#include "gpu/vulkan/pipelines.h"

namespace hekla::gpu {

class WaitingLaunches {
 public:
  // The workgroups of a launch that are still to be recorded.
  struct Groups {
    uint32_t count;
    bool was_held;  // Its operator has returned, and it must stay in one batch.
    uint32_t first = 0;
  };
  struct Item {
    Launch launch;
    Pipeline& pipeline;
    Groups groups;
    double time;
    const char* operator_name;
    int failed_builds = 0;
  };

  // The limits keep the backlog short: programs put their next wait under time limits.
  WaitingLaunches(size_t most_unbuilt, double most_time)
      : most_unbuilt_(most_unbuilt), most_time_(most_time) {}

  void push(const Launch& launch, Pipeline& pipeline, const Groups& groups, double time) {
    items_.push_back({launch, pipeline, groups, time, current_operator()});
    time_ += time;
    std::erase_if(unbuilt_,
                  [&](const Pipeline* each) { return each == &pipeline || each->is_ready; });
    if (!pipeline.is_ready) unbuilt_.push_back(&pipeline);
  }

  Item& oldest() { return items_.front(); }
  Item& newest() { return items_.back(); }
  void pop_oldest() {
    forget(items_.front());
    items_.pop_front();
  }
  void pop_newest() {
    forget(items_.back());
    items_.pop_back();
  }

  [[nodiscard]] bool empty() const { return items_.empty(); }
  // Whether the oldest is ready, or must be waited for.
  [[nodiscard]] bool is_due() const {
    constexpr size_t kMostItems = 512;
    return items_.front().pipeline.is_ready || unbuilt_.size() > most_unbuilt_ ||
           time_ > most_time_ || items_.size() > kMostItems;
  }

  void clear() { items_.clear(); }

 private:
  void forget(const Item& item) {
    time_ = items_.size() == 1 ? 0 : time_ - item.time;
    std::erase(unbuilt_, &item.pipeline);
  }

  size_t most_unbuilt_;
  double most_time_;
  std::deque<Item> items_;
  std::vector<const Pipeline*> unbuilt_;
  double time_ = 0;
};

}  // namespace hekla::gpu
