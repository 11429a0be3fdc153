// Carries out a group's plans in the background.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "aten/distributed/job_queues.h"
#include "aten/distributed/plans.h"
#include "aten/distributed/transport.h"

namespace hekla::aten::distributed {

using WorkPointer = c10::intrusive_ptr<c10d::Work>;

struct Call {
  const char* title;  // For the profiler.
  c10d::OpType type;
  c10::Device device;
  Tensors results;
  Timeout timeout = c10d::kUnsetTimeout;
  Queue queue;
};

class Runner {
 public:
  Runner(const c10::intrusive_ptr<c10d::Backend>& gloo, Timeout timeout)
      : transport_(std::make_shared<Transport>(gloo, timeout)) {}

  // Waits neither for the device nor for another rank. The work is complete once the commands that
  // write its results have been recorded.
  WorkPointer start(const Call& call, const std::function<Plan()>& make_plan);

  // The work that the second returns ends after all that was started between the two.
  void start_coalescing() { coalesced_.emplace(); }
  WorkPointer end_coalescing();

  void drain() { queues_->drain(); }
  [[nodiscard]] Transport& transport() const { return *transport_; }

 private:
  std::shared_ptr<Transport> transport_;
  std::shared_ptr<JobQueues> queues_ = std::make_shared<JobQueues>();
  std::optional<std::vector<WorkPointer>> coalesced_;
};

}  // namespace hekla::aten::distributed
