// What each kind of communication does on the device and on the host.
//
// Making a plan starts its downloads and returns, so the caller's later work cannot change what is
// sent. The steps run in the background once the device has got that far.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "aten/distributed/transport.h"

namespace hekla::aten::distributed {

using Tensors = std::vector<at::Tensor>;

struct Plan {
  std::optional<Intent> intent;  // Of a collective.
  std::vector<std::function<void(Transport&, Timeout)>> transfers;
  std::vector<std::function<void()>> device_steps;  // They follow every transfer.
  std::shared_ptr<int> source;                      // Where a receive stores its sender's rank.
};

struct Membership {
  int rank;
  int size;
};

// The tensors that go to one rank, and those that are filled from it.
struct Route {
  Tensors sent;
  Tensors received;
};

Plan plan_broadcast(Membership group, const Tensors& tensors, int root);

// In place. Without a root, every rank gets the result.
Plan plan_reduce(Membership group, const char* name, const Tensors& tensors,
                 const c10d::ReduceOp& op, std::optional<int> root);
Plan plan_sparse_sum(const at::Tensor& tensor);

// `routes` has an entry for each rank.
Plan plan_exchange(Membership group, std::string call, const std::vector<Route>& routes);

// `inputs[i][rank]` is this rank's term of that rank's `outputs[i]`.
Plan plan_reduce_scatter(Membership group, const Tensors& outputs,
                         const std::vector<Tensors>& inputs, const c10d::ReduceOp& op);

Plan plan_send(const at::Tensor& tensor, int peer, int tag);
Plan plan_receive(const at::Tensor& tensor, int peer, int tag);

}  // namespace hekla::aten::distributed
