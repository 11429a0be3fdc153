#include "aten/distributed/runner.h"

#include <c10/core/DeviceGuard.h>
#include <c10/core/Event.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <utility>

#include "gpu/support/caller.h"

namespace hekla::aten::distributed {
namespace {

using c10d::OpType;
// As with NCCL, a collective neither joins autograd's graph nor changes a tensor's version.
using BelowAutograd = at::AutoDispatchBelowADInplaceOrView;

// What the caller holds while a plan is carried out.
class Handle final : public c10d::Work {
 public:
  Handle(int rank, OpType type, const char* title, Tensors results,
         std::shared_ptr<const int> source, std::function<bool()> blocks_itself)
      : Work(rank, type, title),
        results_(std::move(results)),
        source_(std::move(source)),
        blocks_itself_(std::move(blocks_itself)) {
    // Ahead of the program's callbacks, so that they do not hold up those who wait.
    future_->addCallback([this](c10::ivalue::Future& future) { finish(future.exception_ptr()); });
  }

  void complete(const std::exception_ptr& failure) {
    if (failure) {
      future_->setError(failure);
    } else {
      future_->markCompleted(results_);
    }
  }

  bool wait(Timeout timeout) override {
    TORCH_CHECK(isCompleted() || !blocks_itself_(),
                "A future's callback cannot wait for an operation that is queued behind it. Wait "
                "outside the callback.");
    return Work::wait(timeout);
  }

  bool isCompleted() override { return future_->completed(); }

  Tensors result() override {
    TORCH_CHECK(isCompleted(), "This operation has no result yet. Call wait() first.");
    return future_->value().toTensorVector();
  }

  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override { return future_; }

  int sourceRank() const override {
    TORCH_CHECK(source_ && future_->hasValue(), "Only a finished receive has a source rank.");
    return *source_;
  }

 private:
  Tensors results_;
  std::shared_ptr<const int> source_;
  std::function<bool()> blocks_itself_;
  // It lists no devices, because all of a device's streams share one order.
  c10::intrusive_ptr<c10::ivalue::Future> future_ =
      c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors());
};

void carry_out(const Plan& plan, const c10::Event& downloaded, Transport& transport,
               Timeout timeout) {
  // The other ranks must hear of a kernel's fault, or they would wait for this one.
  std::exception_ptr fault;
  try {
    downloaded.synchronize();
  } catch (const std::exception&) {
    fault = std::current_exception();
  }
  if (plan.intent) {
    transport.agree({plan.intent->call, plan.intent->balance, fault != nullptr}, timeout);
  }
  if (fault) std::rethrow_exception(fault);
  for (const auto& transfer : plan.transfers) transfer(transport, timeout);
  const BelowAutograd below;
  for (const auto& step : plan.device_steps) step();
}

}  // namespace

WorkPointer Runner::start(const Call& call, const std::function<Plan()>& make_plan) {
  Plan plan = [&] {
    const BelowAutograd below;
    return make_plan();
  }();
  const auto downloaded = std::make_shared<c10::Event>(c10::kPrivateUse1);
  if (!call.device.is_cpu() && call.type != OpType::RECV) {
    downloaded->record(c10::impl::VirtualGuardImpl(c10::kPrivateUse1).getStream(call.device));
  }
  const auto handle = c10::make_intrusive<Handle>(
      transport_->gloo().getRank(), call.type, call.title, call.results, plan.source,
      [queues = queues_, queue = call.queue] { return queues->is_this_thread(queue); });
  queues_->submit(call.queue, [handle, plan = std::move(plan), downloaded, transport = transport_,
                               device = call.device, timeout = call.timeout,
                               caller = gpu::current_caller()]() mutable {
    const gpu::CallerScope on_its_behalf(caller);
    const c10::DeviceGuard scope(device);
    std::exception_ptr failure;
    try {
      // Its memory is free again by the time that the caller goes on.
      carry_out(std::exchange(plan, {}), *downloaded, *transport, timeout);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    handle->complete(failure);
  });
  if (coalesced_) coalesced_->emplace_back(handle);
  return handle;
}

WorkPointer Runner::end_coalescing() {
  TORCH_CHECK(coalesced_, "Coalescing was not started.");
  Plan plan;
  plan.transfers.emplace_back([works = std::move(*coalesced_)](Transport&, Timeout) {
    for (const WorkPointer& work : works) wait_for_peers([&] { work->wait(); });
  });
  coalesced_.reset();
  return start({"hekla:coalesced",
                OpType::COALESCED,
                c10::kCPU,
                {},
                c10d::kUnsetTimeout,
                {Queue::Kind::Join}},
               [&] { return std::move(plan); });
}

}  // namespace hekla::aten::distributed
