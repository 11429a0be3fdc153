// The "hekla" back end of torch.distributed. It checks each call and chooses its plan.
#include <ATen/MemoryOverlap.h>
#include <torch/library.h>

#include <numeric>
#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

#include "aten/device/guard.h"
#include "aten/distributed/job_queues.h"
#include "aten/distributed/plans.h"
#include "aten/distributed/runner.h"
#include "gpu/device.h"

namespace hekla::aten::distributed {
namespace {

using c10d::OpType;

// Checks what every call asks of its tensors, and returns their device.
c10::Device check_tensors(const char* name, const Tensors& outputs, const Tensors& inputs) {
  Tensors all = outputs;
  all.insert(all.end(), inputs.begin(), inputs.end());
  TORCH_CHECK_VALUE(!all.empty(), name, " needs at least one tensor.");
  for (const at::Tensor& tensor : all) {
    TORCH_CHECK_VALUE(tensor.layout() == at::kStrided && !tensor.is_quantized(), name,
                      " takes only dense tensors. Use to_dense() or dequantize().");
    TORCH_CHECK_VALUE(tensor.device() == all.front().device(), name,
                      ": Expected all tensors to be on the same device, but found ",
                      all.front().device(), " and ", tensor.device(), ".");
  }
  for (const at::Tensor& output : outputs) at::assert_no_internal_overlap(output);
  return all.front().device();
}

template <typename Item>
const Item& only(const char* name, const std::vector<Item>& items) {
  TORCH_CHECK_VALUE(items.size() == 1, name, " takes one tensor for each rank, not ", items.size(),
                    ".");
  return items.front();
}

class Backend final : public c10d::Backend {
 public:
  Backend(const c10::intrusive_ptr<c10d::Backend>& gloo, Timeout timeout)
      : c10d::Backend(gloo->getRank(), gloo->getSize()),
        group_{getRank(), getSize()},
        runner_(gloo, timeout) {}

  // NOLINTNEXTLINE(readability-const-return-type): PyTorch's signature.
  const std::string getBackendName() const override { return "hekla"; }
  c10::intrusive_ptr<Options> getBackendOptions() override {
    return runner_.transport().gloo().getBackendOptions();
  }
  void setTimeout(Timeout timeout) override { runner_.transport().set_timeout(timeout); }
  void shutdown() override { runner_.drain(); }

  WorkPointer broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) override {
    const int root = checked_rank("broadcast", options.rootRank);
    only("broadcast", tensors);
    const Tensors written = root == rank_ ? Tensors() : tensors;
    const c10::Device device = check_tensors("broadcast", written, tensors);
    return runner_.start({"hekla:broadcast", OpType::BROADCAST, device, tensors, options.timeout},
                         [&] { return plan_broadcast(group_, tensors, root); });
  }

  WorkPointer allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) override {
    const at::Tensor& tensor = only("all_reduce", tensors);
    if (!tensor.is_sparse()) return allreduce_coalesced(tensors, {options});
    TORCH_CHECK_VALUE(options.reduceOp.op_ == c10d::ReduceOp::SUM,
                      "all_reduce can only sum sparse tensors. Use to_dense().");
    return runner_.start(
        {"hekla:all_reduce", OpType::ALLREDUCE, tensor.device(), tensors, options.timeout},
        [&] { return plan_sparse_sum(tensor); });
  }

  WorkPointer allreduce_coalesced(Tensors& tensors,
                                  const c10d::AllreduceCoalescedOptions& options) override {
    const c10::Device device = check_tensors("all_reduce", tensors, {});
    return runner_.start(
        {"hekla:all_reduce", OpType::ALLREDUCE, device, tensors, options.timeout},
        [&] { return plan_reduce(group_, "all_reduce", tensors, options.reduceOp, {}); });
  }

  WorkPointer reduce(Tensors& tensors, const c10d::ReduceOptions& options) override {
    const int root = checked_rank("reduce", options.rootRank);
    const c10::Device device = check_tensors("reduce", {only("reduce", tensors)}, {});
    return runner_.start({"hekla:reduce", OpType::REDUCE, device, tensors, options.timeout}, [&] {
      return plan_reduce(group_, "reduce", tensors, options.reduceOp, root);
    });
  }

  WorkPointer allgather(std::vector<Tensors>& outputs, Tensors& inputs,
                        const c10d::AllgatherOptions& options) override {
    const Tensors& parts = one_for_each_rank("all_gather", only("all_gather", outputs));
    only("all_gather", inputs);
    std::vector<Route> routes;
    for (const at::Tensor& part : parts) routes.push_back({inputs, {part}});
    return exchange("hekla:all_gather", OpType::ALLGATHER, "all_gather", routes, options.timeout);
  }

  WorkPointer allgather_coalesced(std::vector<Tensors>& outputs, Tensors& inputs,
                                  const c10d::AllgatherOptions& options) override {
    std::vector<Route> routes;
    for (const Tensors& parts : one_for_each_rank("all_gather_coalesced", outputs)) {
      check_pairs("all_gather_coalesced", parts, inputs);
      routes.push_back({inputs, parts});
    }
    return exchange("hekla:all_gather", OpType::ALLGATHER, "all_gather", routes, options.timeout);
  }

  WorkPointer _allgather_base(at::Tensor& output, at::Tensor& input,
                              const c10d::AllgatherOptions& options) override {
    Tensors outputs{output};
    Tensors inputs{input};
    return allgather_into_tensor_coalesced(outputs, inputs, options);
  }

  WorkPointer allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                              const c10d::AllgatherOptions& options) override {
    constexpr const char* kName = "all_gather_into_tensor";
    check_pairs(kName, outputs, inputs);
    const c10::Device device = check_tensors(kName, outputs, inputs);
    return runner_.start(
        {"hekla:all_gather", OpType::ALLGATHER, device, outputs, options.timeout}, [&] {
          std::vector<Route> routes(size_, Route{inputs});
          std::vector<std::function<void()>> copies;
          for (size_t index = 0; index < outputs.size(); ++index) {
            const at::Tensor& output = outputs[index];
            const at::Tensor whole =
                output.is_contiguous() ? output : at::empty(output.sizes(), output.options());
            const Tensors parts = equal_parts(kName, whole, inputs[index]);
            for (int peer = 0; peer < size_; ++peer) routes[peer].received.push_back(parts[peer]);
            if (!whole.is_same(output)) copies.emplace_back([=] { output.copy_(whole); });
          }
          Plan plan = plan_exchange(group_, "all_gather", routes);
          plan.device_steps.insert(plan.device_steps.end(), copies.begin(), copies.end());
          return plan;
        });
  }

  WorkPointer gather(std::vector<Tensors>& outputs, Tensors& inputs,
                     const c10d::GatherOptions& options) override {
    const int root = checked_rank("gather", options.rootRank);
    std::vector<Route> routes(size_);
    routes[root].sent = {only("gather", inputs)};
    if (root == rank_) {
      const Tensors& parts = one_for_each_rank("gather", only("gather", outputs));
      for (int peer = 0; peer < size_; ++peer) routes[peer].received = {parts[peer]};
    }
    return exchange("hekla:gather", OpType::GATHER, c10::str("gather to rank ", root), routes,
                    options.timeout);
  }

  // Newer versions of PyTorch have this virtual function, and call it.
  WorkPointer gather_into_tensor(at::Tensor& output, at::Tensor& input,
                                 const c10d::GatherOptions& options) {
    Tensors inputs{input};
    std::vector<Tensors> outputs;
    if (options.rootRank == rank_) {
      TORCH_CHECK_VALUE(output.is_contiguous(), "gather_single needs a contiguous output.");
      const at::AutoDispatchBelowADInplaceOrView below_autograd;
      outputs.push_back(equal_parts("gather_single", output, input));
    }
    return gather(outputs, inputs, options);
  }

  WorkPointer scatter(Tensors& outputs, std::vector<Tensors>& inputs,
                      const c10d::ScatterOptions& options) override {
    const int root = checked_rank("scatter", options.rootRank);
    std::vector<Route> routes(size_);
    routes[root].received = {only("scatter", outputs)};
    if (root == rank_) {
      const Tensors& parts = one_for_each_rank("scatter", only("scatter", inputs));
      for (int peer = 0; peer < size_; ++peer) routes[peer].sent = {parts[peer]};
    }
    return exchange("hekla:scatter", OpType::SCATTER, c10::str("scatter from rank ", root), routes,
                    options.timeout);
  }

  WorkPointer reduce_scatter(Tensors& outputs, std::vector<Tensors>& inputs,
                             const c10d::ReduceScatterOptions& options) override {
    only("reduce_scatter", outputs);
    const Tensors& parts = one_for_each_rank("reduce_scatter", only("reduce_scatter", inputs));
    const c10::Device device = check_tensors("reduce_scatter", outputs, parts);
    return runner_.start(
        {"hekla:reduce_scatter", OpType::REDUCE_SCATTER, device, outputs, options.timeout},
        [&] { return plan_reduce_scatter(group_, outputs, inputs, options.reduceOp); });
  }

  WorkPointer _reduce_scatter_base(at::Tensor& output, at::Tensor& input,
                                   const c10d::ReduceScatterOptions& options) override {
    Tensors outputs{output};
    Tensors inputs{input};
    return reduce_scatter_tensor_coalesced(outputs, inputs, options);
  }

  WorkPointer reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                              const c10d::ReduceScatterOptions& options) override {
    constexpr const char* kName = "reduce_scatter_tensor";
    check_pairs(kName, outputs, inputs);
    const c10::Device device = check_tensors(kName, outputs, inputs);
    return runner_.start(
        {"hekla:reduce_scatter", OpType::REDUCE_SCATTER, device, outputs, options.timeout}, [&] {
          std::vector<Tensors> parts(inputs.size());
          for (size_t index = 0; index < inputs.size(); ++index) {
            parts[index] = equal_parts(kName, inputs[index].contiguous(), outputs[index]);
          }
          return plan_reduce_scatter(group_, outputs, parts, options.reduceOp);
        });
  }

  WorkPointer alltoall(Tensors& outputs, Tensors& inputs,
                       const c10d::AllToAllOptions& options) override {
    return exchange(
        "hekla:all_to_all", OpType::ALLTOALL, "all_to_all",
        pairwise(one_for_each_rank("all_to_all", outputs), one_for_each_rank("all_to_all", inputs)),
        options.timeout);
  }

  WorkPointer alltoall_base(at::Tensor& output, at::Tensor& input,
                            std::vector<int64_t>& output_rows, std::vector<int64_t>& input_rows,
                            const c10d::AllToAllOptions& options) override {
    const c10::Device device = check_tensors("all_to_all_single", {output}, {input});
    return runner_.start(
        {"hekla:all_to_all", OpType::ALLTOALL, device, {output}, options.timeout}, [&] {
          return plan_exchange(
              group_, "all_to_all",
              pairwise(split_rows(output, output_rows), split_rows(input, input_rows)));
        });
  }

  // Like NCCL's, it also waits for the work that the current device has been given.
  WorkPointer barrier(const c10d::BarrierOptions& options) override {
    const c10::Device device = gpu::device_if_open(current_device()) != nullptr
                                   ? c10::Device(c10::kPrivateUse1, current_device())
                                   : c10::Device(c10::kCPU);
    return runner_.start({"hekla:barrier", OpType::BARRIER, device, {}, options.timeout},
                         [] { return Plan{Intent{"barrier"}}; });
  }

  void monitoredBarrier(const c10d::BarrierOptions& options, bool waits_for_all) override {
    Plan plan;
    plan.transfers.emplace_back([=](Transport& transport, Timeout /*timeout*/) {
      transport.monitored_barrier(options, waits_for_all);
    });
    const Call call{"hekla:monitored_barrier", OpType::BARRIER, c10::kCPU};
    runner_.start(call, [&] { return plan; })->wait();
  }

  WorkPointer send(Tensors& tensors, int peer, int tag) override {
    const c10::Device device = check_tensors("send", {}, {only("send", tensors)});
    const Queue queue{Queue::Kind::Send, checked_peer("send", peer), checked_tag(tag)};
    return runner_.start({"hekla:send", OpType::SEND, device, tensors, c10d::kUnsetTimeout, queue},
                         [&] { return plan_send(tensors.front(), peer, tag); });
  }

  WorkPointer recv(Tensors& tensors, int peer, int tag) override {
    return receive(tensors, checked_peer("recv", peer), tag);
  }

  WorkPointer recvAnysource(Tensors& tensors, int tag) override {
    TORCH_CHECK_VALUE(size_ > 1, "recv: this group has no other rank to receive from.");
    return receive(tensors, Transport::kAnySource, tag);
  }

  void startCoalescing() override { runner_.start_coalescing(); }
  WorkPointer endCoalescing() override { return runner_.end_coalescing(); }

 private:
  WorkPointer exchange(const char* title, OpType type, const std::string& name,
                       const std::vector<Route>& routes, Timeout timeout) {
    Tensors outputs;
    Tensors inputs;
    for (const Route& route : routes) {
      outputs.insert(outputs.end(), route.received.begin(), route.received.end());
      inputs.insert(inputs.end(), route.sent.begin(), route.sent.end());
    }
    return runner_.start(
        {title, type, check_tensors(name.c_str(), outputs, inputs), outputs, timeout},
        [&] { return plan_exchange(group_, name, routes); });
  }

  WorkPointer receive(const Tensors& tensors, int peer, int tag) {
    const c10::Device device = check_tensors("recv", {only("recv", tensors)}, {});
    const Queue queue{Queue::Kind::Receive, peer, checked_tag(tag)};
    return runner_.start({"hekla:recv", OpType::RECV, device, tensors, c10d::kUnsetTimeout, queue},
                         [&] { return plan_receive(tensors.front(), peer, tag); });
  }

  [[nodiscard]] int checked_rank(const char* name, int64_t rank) const {
    TORCH_CHECK_VALUE(rank >= 0 && rank < size_, name, ": there is no rank ", rank,
                      " in a group of ", size_, ".");
    return static_cast<int>(rank);
  }

  [[nodiscard]] int checked_peer(const char* name, int peer) const {
    TORCH_CHECK_VALUE(peer != rank_, name, ": rank ", peer, " cannot be its own peer. Use copy_.");
    return checked_rank(name, peer);
  }

  static int checked_tag(int tag) {
    TORCH_CHECK_VALUE(tag >= 0 && tag <= Transport::kLargestTag, "The tag is ", tag,
                      ". Use one from 0 to ", Transport::kLargestTag, ".");
    return tag;
  }

  static void check_pairs(const char* name, const Tensors& outputs, const Tensors& inputs) {
    TORCH_CHECK_VALUE(outputs.size() == inputs.size(), name, " has ", inputs.size(),
                      " inputs, but ", outputs.size(), " outputs.");
  }

  template <typename Item>
  const std::vector<Item>& one_for_each_rank(const char* name,
                                             const std::vector<Item>& items) const {
    TORCH_CHECK_VALUE(std::ssize(items) == size_, name, " needs a list with an entry for each of ",
                      size_, " ranks, not one of ", items.size(), ".");
    return items;
  }

  [[nodiscard]] std::vector<Route> pairwise(const Tensors& outputs, const Tensors& inputs) const {
    std::vector<Route> routes(size_);
    for (int peer = 0; peer < size_; ++peer) routes[peer] = {{inputs[peer]}, {outputs[peer]}};
    return routes;
  }

  // Views of the contiguous `whole`, one for each rank, with the elements that `part` has.
  Tensors equal_parts(const char* name, const at::Tensor& whole, const at::Tensor& part) const {
    TORCH_CHECK_VALUE(whole.numel() == size_ * part.numel(), name, ": ", size_, " ranks with ",
                      part.numel(), " elements each need a tensor of ", size_ * part.numel(),
                      ", not of ", whole.numel(), ".");
    return whole.view({size_, part.numel()}).unbind();
  }

  // No `rows` mean equal shares.
  [[nodiscard]] Tensors split_rows(const at::Tensor& tensor, std::vector<int64_t> rows) const {
    constexpr const char* kName = "all_to_all_single";
    TORCH_CHECK_VALUE(tensor.dim() > 0, kName, " cannot split a tensor with no dimensions.");
    if (rows.empty()) rows.assign(size_, tensor.size(0) / size_);
    TORCH_CHECK_VALUE(std::reduce(rows.begin(), rows.end()) == tensor.size(0), kName, ": ",
                      tensor.size(0), " rows cannot be split as ", at::IntArrayRef(rows),
                      ". Give split sizes that add up.");
    return tensor.split_with_sizes(one_for_each_rank(kName, rows));
  }

  Membership group_;
  Runner runner_;
};

// Python cannot be handed a back end without linking to it, but it can pass groups.
void serve_group(const c10::intrusive_ptr<c10d::ProcessGroup>& group,
                 const c10::intrusive_ptr<c10d::ProcessGroup>& gloo_group, int64_t milliseconds) {
  const c10::intrusive_ptr<c10d::Backend> backend =
      c10::make_intrusive<Backend>(gloo_group->getBackend(c10::kCPU), Timeout(milliseconds));
  for (const c10::DeviceType type : {c10::kPrivateUse1, c10::kCPU}) {
    group->setBackend(type, c10d::ProcessGroup::CUSTOM, backend);
  }
  group->setDefaultBackend(c10d::ProcessGroup::CUSTOM);
}

TORCH_LIBRARY_FRAGMENT(_hekla, library) {
  library.def(
      "serve_group(__torch__.torch.classes.c10d.ProcessGroup group, "
      "__torch__.torch.classes.c10d.ProcessGroup gloo_group, int milliseconds) -> ()",
      &serve_group);
  library.def("stop_communication", &stop_queues);
}

// The CPU fallback would communicate a copy of a sparse tensor, and drop the result.
void pass_to_backend(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), stack);
}

void pass_all_to_backend(torch::Library& library) {
  for (const char* name :
       {"_allgather_base_", "_reduce_scatter_base_", "allgather_", "allgather_coalesced_",
        "allgather_into_tensor_coalesced_", "allreduce_", "allreduce_coalesced_", "alltoall_",
        "alltoall_base_", "broadcast_", "gather_", "recv_", "recv_any_source_", "reduce_",
        "reduce_scatter_", "reduce_scatter_tensor_coalesced_", "scatter_", "send"}) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&pass_to_backend>());
  }
}

TORCH_LIBRARY_IMPL(c10d, SparsePrivateUse1, library) { pass_all_to_backend(library); }
TORCH_LIBRARY_IMPL(c10d, SparseCsrPrivateUse1, library) { pass_all_to_backend(library); }

}  // namespace
}  // namespace hekla::aten::distributed
