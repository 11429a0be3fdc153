// torch.lstm, gru, rnn_tanh and rnn_relu, with each layer's steps recorded in one call. They stand
// in for PyTorch's composite operators, which still serve projections and transformed tensors, and
// word the errors.
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/autocast_mode.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/dropout.h>
#include <ATen/ops/full.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include "aten/core/arguments.h"
#include "aten/core/operands.h"
#include "aten/ops/rnn/layer.h"

namespace hekla::aten::ops {
namespace {

using kernels::CellKind;
using Tensors = std::vector<at::Tensor>;

// The arguments of any of the operators.
struct Network {
  Network(CellKind cell, bool is_packed, const torch::jit::Stack& stack) : cell(cell) {
    constexpr int kArguments = 9;
    auto next = stack.end() - kArguments;
    input = next++->toTensor();
    if (is_packed) batch_sizes = next++->toTensor();
    states = next->isTensor() ? Tensors{next->toTensor()} : next->toTensorVector();
    weights = (++next)->toTensorVector();
    has_biases = (++next)->toBool();
    layers = (++next)->toInt();
    dropout = (++next)->toDouble();
    is_training = (++next)->toBool();
    directions = (++next)->toBool() ? 2 : 1;
    is_batch_first = !is_packed && (++next)->toBool();
    stack_start = stack.size() - kArguments;
  }

  template <class Action>
  void for_each_tensor(const Action& action) {
    action(input);
    std::ranges::for_each(states, action);
    std::ranges::for_each(weights, action);
  }

  CellKind cell;
  at::Tensor input;
  at::Tensor batch_sizes;
  Tensors states;
  Tensors weights;
  bool has_biases;
  int64_t layers;
  double dropout;
  bool is_training;
  int64_t directions;
  bool is_batch_first;
  size_t stack_start;
};

bool has_plain_tensors(Network& network) {
  const at::Tensor& input = network.input;
  bool are_plain = input.device().type() == kDeviceType;
  network.for_each_tensor([&](const at::Tensor& each) {
    are_plain = are_plain && each.defined() && !at::isTensorSubclassLike(each) &&
                !each.is_nested() && !each._fw_grad(0).defined() &&
                each.device() == input.device() && each.is_floating_point() &&
                is_computable(each.scalar_type()) && !each.is_neg() && each.numel() > 0;
  });
  return are_plain;
}

// The number of samples, or zero if the input is malformed.
int64_t batch_of(const Network& network) {
  const at::Tensor& sizes = network.batch_sizes;
  const at::Tensor& input = network.input;
  if (!sizes.defined()) return input.dim() == 3 ? input.size(network.is_batch_first ? 0 : 1) : 0;
  if (input.dim() != 2 || !sizes.is_cpu() || sizes.scalar_type() != at::kLong || sizes.dim() != 1 ||
      !sizes.is_contiguous() || sizes.numel() == 0 || at::isTensorSubclassLike(sizes)) {
    return 0;
  }
  const std::span<const int64_t> steps(sizes.const_data_ptr<int64_t>(), sizes.numel());
  const bool is_packed = std::ranges::is_sorted(steps, std::greater()) && steps.back() > 0 &&
                         steps.front() <= input.size(0) &&
                         c10::sum_integers(steps) == input.size(0);
  return is_packed ? steps.front() : 0;
}

bool has_usual_shapes(const Network& network) {
  const int64_t per_direction = network.has_biases ? 4 : 2;
  const int64_t count = network.layers * network.directions;
  if (network.states.size() != (network.cell == CellKind::Lstm ? 2 : 1) ||
      network.states[0].dim() != 3 || std::ssize(network.weights) != count * per_direction) {
    return false;
  }
  const int64_t units = network.states[0].size(2);
  const std::array state_sizes{count, batch_of(network), units};
  for (const at::Tensor& state : network.states) {
    if (!state.sizes().equals(state_sizes)) return false;
  }
  const int64_t gates = kernels::gate_count(network.cell) * units;
  for (int64_t index = 0; index < std::ssize(network.weights); ++index) {
    const bool is_first = index < network.directions * per_direction;
    const int64_t which = index % per_direction;
    const int64_t inputs = is_first ? network.input.size(-1) : network.directions * units;
    const at::IntArrayRef sizes = network.weights[index].sizes();
    if (!(which < 2 ? sizes.equals({gates, which == 0 ? inputs : units}) : sizes.equals({gates}))) {
      return false;
    }
  }
  return true;
}

// Casts as autocast would, and says whether all tensors then have one dtype.
bool unify_dtypes(Network& network) {
  const bool casts = at::autocast::is_autocast_enabled(kDeviceType);
  bool is_unified = true;
  network.for_each_tensor([&](at::Tensor& each) {
    if (casts) {
      each = at::autocast::cached_cast(at::autocast::get_autocast_dtype(kDeviceType), each,
                                       kDeviceType);
    }
    is_unified = is_unified && each.scalar_type() == network.input.scalar_type();
  });
  return is_unified;
}

// Gives the sequence and then each state.
Tensors run(const Network& network) {
  const c10::DeviceGuard device(network.input.device());
  const c10::impl::ExcludeDispatchKeyGuard outside_autocast(c10::DispatchKey::AutocastPrivateUse1);
  const bool is_packed = network.batch_sizes.defined();
  const at::Tensor input = network.is_batch_first ? network.input.transpose(0, 1) : network.input;
  const at::Tensor batch_sizes =
      is_packed ? network.batch_sizes : at::full({input.size(0)}, input.size(1), at::kLong);
  at::Tensor sequence = input.flatten(0, -2);
  const size_t per_layer = network.weights.size() / network.layers;
  std::vector<Tensors> last_states(network.states.size());
  for (int64_t layer = 0; layer < network.layers; ++layer) {
    if (layer > 0)
      sequence =
          at::dropout(sequence, network.is_training ? network.dropout : 0, network.is_training);
    Tensors states;
    for (const at::Tensor& state : network.states) {
      states.push_back(state.narrow(0, layer * network.directions, network.directions));
    }
    const LayerResult result =
        recurrent_layer(network.cell, sequence, batch_sizes, states,
                        at::TensorList(network.weights).slice(layer * per_layer, per_layer));
    sequence = result.sequence;
    for (size_t state = 0; state < states.size(); ++state)
      last_states[state].push_back(result.states[state]);
  }
  if (!is_packed) sequence = sequence.view({input.size(0), input.size(1), -1});
  Tensors results{network.is_batch_first ? sequence.transpose(0, 1) : sequence};
  for (const Tensors& layers : last_states) results.push_back(at::cat(layers));
  return results;
}

template <CellKind Cell, bool IsPacked>
void run_network(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  Network network(Cell, IsPacked, *stack);
  if (!has_plain_tensors(network) || !has_usual_shapes(network) || !unify_dtypes(network)) {
    op.callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, *stack);
    return;
  }
  const Tensors results = run(network);
  stack->resize(network.stack_start);
  stack->insert(stack->end(), results.begin(), results.end());
}

template <CellKind Cell>
void add_network(torch::Library& library, const std::string& name) {
  library.impl((name + ".input").c_str(),
               torch::CppFunction::makeFromBoxedFunction<&run_network<Cell, false>>());
  library.impl((name + ".data").c_str(),
               torch::CppFunction::makeFromBoxedFunction<&run_network<Cell, true>>());
}

void add_networks(torch::Library& library) {
  add_network<CellKind::Lstm>(library, "lstm");
  add_network<CellKind::Gru>(library, "gru");
  add_network<CellKind::Tanh>(library, "rnn_tanh");
  add_network<CellKind::Relu>(library, "rnn_relu");
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) { add_networks(library); }
// Inference mode skips autograd's key.
TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) { add_networks(library); }

}  // namespace
}  // namespace hekla::aten::ops
