#include "aten/distributed/plans.h"

#include <algorithm>
#include <map>
#include <utility>

#include "aten/distributed/reduction.h"
#include "aten/distributed/staging.h"

namespace hekla::aten::distributed {
namespace {

// Such as " of 6 Float".
std::string describe(const Tensors& tensors) {
  int64_t count = 0;
  for (const at::Tensor& tensor : tensors) count += tensor.numel();
  return c10::str(" of ", count, " ", tensors.front().scalar_type());
}

bool are_same(const Tensors& first, const Tensors& second) {
  return std::ranges::equal(first, second, &at::TensorBase::is_same);
}

void copy_within_rank(const char* call, const Route& route) {
  for (size_t index = 0; index < route.sent.size(); ++index) {
    const at::Tensor& from = route.sent[index];
    const at::Tensor& to = route.received[index];
    TORCH_CHECK_VALUE(from.numel() == to.numel() && from.scalar_type() == to.scalar_type(), call,
                      ": this rank's own part is an input", describe({from}), ", but an output",
                      describe({to}), ". They must match.");
    to.copy_(from.reshape(to.sizes()));
  }
}

}  // namespace

Plan plan_broadcast(Membership group, const Tensors& tensors, int root) {
  Plan plan{Intent{c10::str("broadcast from rank ", root, describe(tensors))}};
  if (group.size == 1) return plan;
  const bool is_root = group.rank == root;
  const at::Tensor bytes = is_root ? start_download(tensors) : host_bytes_for(tensors);
  plan.transfers.emplace_back(
      [=](Transport& transport, Timeout timeout) { transport.broadcast(bytes, root, timeout); });
  if (!is_root) plan.device_steps.emplace_back([=] { start_upload(tensors, bytes); });
  return plan;
}

Plan plan_reduce(Membership group, const char* name, const Tensors& tensors,
                 const c10d::ReduceOp& op, std::optional<int> root) {
  std::map<at::ScalarType, Tensors> by_dtype;
  for (const at::Tensor& tensor : tensors) by_dtype[tensor.scalar_type()].push_back(tensor);

  Plan plan{Intent{root ? c10::str(name, " to rank ", *root) : name}};
  const bool gets_result = root.value_or(group.rank) == group.rank;
  for (const auto& entry : by_dtype) {
    const Tensors& results = entry.second;
    const Reduction reduction(op, entry.first, group.size);
    plan.intent->call += c10::str(" with ", reduction.name(), describe(results));
    Tensors terms;
    for (const at::Tensor& result : results) terms.push_back(reduction.encode(result));

    if (group.size > 1) {
      const at::Tensor bytes = start_download(terms);
      if (bytes.numel() == 0) continue;
      const at::Tensor values = bytes.view(terms.front().scalar_type());
      plan.transfers.emplace_back([=](Transport& transport, Timeout timeout) {
        if (root) {
          transport.reduce(values, reduction.operation(), *root, timeout);
        } else {
          transport.all_reduce(values, reduction.operation(), timeout);
        }
      });
      if (gets_result) plan.device_steps.emplace_back([=] { start_upload(terms, bytes); });
    }
    if (!gets_result) continue;
    plan.device_steps.emplace_back([=] {
      for (size_t index = 0; index < results.size(); ++index) {
        reduction.decode(results[index], terms[index]);
      }
    });
  }
  return plan;
}

// The number of entries is only known on the host, so this one waits for the device.
Plan plan_sparse_sum(const at::Tensor& tensor) {
  const at::ScalarType dtype = tensor.scalar_type();
  TORCH_CHECK_TYPE(dtype == at::kFloat || dtype == at::kDouble || dtype == at::kHalf ||
                       dtype == at::kBFloat16 || dtype == at::kInt || dtype == at::kLong,
                   "all_reduce cannot sum sparse ", dtype, " tensors. Convert them to float32.");
  Plan plan{Intent{c10::str("all_reduce of a sparse ", tensor.sizes(), " ", dtype, " with ",
                            tensor.sparse_dim(), " sparse dimensions")}};
  const at::Tensor host = tensor.coalesce().to(at::kCPU, dtype, false, /*copy=*/true);
  plan.transfers.emplace_back([=](Transport& transport, Timeout timeout) {
    transport.all_reduce(host, c10d::ReduceOp::SUM, timeout);
  });
  plan.device_steps.emplace_back([=] { tensor.copy_(host.to(tensor.device())); });
  return plan;
}

Plan plan_exchange(Membership group, std::string call, const std::vector<Route>& routes) {
  Plan plan{Intent{std::move(call)}};
  Tensors sent(group.size);
  Tensors received(group.size);
  int previous = -1;
  for (int peer = 0; peer < group.size; ++peer) {
    if (peer == group.rank) continue;
    const Route& route = routes[peer];
    plan.intent->balance +=
        parcel_hash(group.rank, peer, route.sent) - parcel_hash(peer, group.rank, route.received);
    const bool repeats = previous >= 0 && are_same(route.sent, routes[previous].sent);
    sent[peer] = repeats ? sent[previous] : start_download(route.sent);
    received[peer] = host_bytes_for(route.received);
    plan.device_steps.emplace_back(
        [tensors = route.received, bytes = received[peer]] { start_upload(tensors, bytes); });
    previous = peer;
  }
  copy_within_rank(plan.intent->call.c_str(), routes[group.rank]);
  plan.transfers.emplace_back(
      [=](Transport& transport, Timeout timeout) { transport.exchange(sent, received, timeout); });
  return plan;
}

// Gloo's own reduces everything on every rank, which moves twice the bytes.
Plan plan_reduce_scatter(Membership group, const Tensors& outputs,
                         const std::vector<Tensors>& inputs, const c10d::ReduceOp& op) {
  std::vector<Route> routes(group.size);
  std::vector<std::function<void()>> combinations;
  std::string call = "reduce_scatter";
  for (size_t index = 0; index < outputs.size(); ++index) {
    const at::Tensor& output = outputs[index];
    const Reduction reduction(op, output.scalar_type(), group.size);
    if (index == 0) call += c10::str(" with ", reduction.name(), " of ", output.scalar_type());
    for (int peer = 0; peer < group.size; ++peer) {
      const at::Tensor& input = inputs[index][peer];
      TORCH_CHECK_VALUE(input.scalar_type() == output.scalar_type() &&
                            (peer != group.rank || input.numel() == output.numel()),
                        "reduce_scatter: an input", describe({input}), " does not suit an output",
                        describe({output}), ". They must match.");
      routes[peer].sent.push_back(reduction.encode(input));
    }
    const at::Tensor& own = routes[group.rank].sent.back();
    const at::Tensor terms = at::empty({group.size, own.numel()}, own.options());
    for (int peer = 0; peer < group.size; ++peer) routes[peer].received.push_back(terms[peer]);
    combinations.emplace_back([=] { reduction.decode(output, reduction.combine(terms)); });
  }
  Plan plan = plan_exchange(group, std::move(call), routes);
  plan.device_steps.insert(plan.device_steps.end(), combinations.begin(), combinations.end());
  return plan;
}

Plan plan_send(const at::Tensor& tensor, int peer, int tag) {
  Plan plan;
  plan.transfers.emplace_back(
      [bytes = start_download(tensor), dtype = tensor.scalar_type(), peer, tag](
          Transport& transport, Timeout /*timeout*/) { transport.send(bytes, dtype, peer, tag); });
  return plan;
}

Plan plan_receive(const at::Tensor& tensor, int peer, int tag) {
  const at::Tensor bytes = host_bytes_for(tensor);
  Plan plan{.source = std::make_shared<int>(peer)};
  plan.transfers.emplace_back(
      [bytes, dtype = tensor.scalar_type(), peer, tag, source = plan.source](
          Transport& transport, Timeout) { *source = transport.receive(bytes, dtype, peer, tag); });
  plan.device_steps.emplace_back([=] { start_upload(tensor, bytes); });
  return plan;
}

}  // namespace hekla::aten::distributed
