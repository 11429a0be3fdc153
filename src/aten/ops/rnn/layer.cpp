#include "aten/ops/rnn/layer.h"
#include "aten/core/precision.h"

#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/ops/gru_native.h>
#include <ATen/ops/lstm_native.h>
#include <ATen/ops/rnn_relu_native.h>
#include <ATen/ops/rnn_tanh_native.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>

#include "aten/core/operands.h"
#include "kernels/gemm/matmul.h"

namespace hekla::aten {
namespace {

using kernels::CellKind;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// The node's inputs are the sequence, the states and the weights, in one list.
class Inputs {
 public:
  enum Weight : uint8_t { kInputWeight, kHiddenWeight, kInputBias, kHiddenBias };

  Inputs(CellKind cell, at::TensorList all) : cell(cell), all(all) {}

  [[nodiscard]] size_t state_count() const { return cell == CellKind::Lstm ? 2 : 1; }
  [[nodiscard]] at::TensorList states() const { return all.slice(1, state_count()); }
  [[nodiscard]] at::TensorList weights() const { return all.slice(1 + state_count()); }
  [[nodiscard]] int64_t directions() const { return all[1].size(0); }
  [[nodiscard]] int64_t units() const { return all[1].size(2); }
  [[nodiscard]] bool has_biases() const { return std::ssize(weights()) == 4 * directions(); }
  [[nodiscard]] size_t place(int64_t direction, Weight which) const {
    return 1 + state_count() + direction * (has_biases() ? 4 : 2) + which;
  }
  [[nodiscard]] const at::Tensor& weight(int64_t direction, Weight which) const {
    return all[place(direction, which)];
  }
  // A matrix for each direction, with a row for each of the sequence's.
  [[nodiscard]] at::Tensor new_rows(int64_t per_unit) const {
    return all[0].new_empty({directions(), all[0].size(0), per_unit * units()});
  }

  CellKind cell;
  at::TensorList all;
};

at::Tensor copy_of(const at::Tensor& tensor, at::ScalarType type) {
  return tensor.to(type, /*non_blocking=*/false, /*copy=*/true, at::MemoryFormat::Contiguous);
}

at::ScalarType sum_type(const at::Tensor& tensor) {
  return c10::promoteTypes(tensor.scalar_type(), at::kFloat);
}

std::optional<kernels::View> part_of(const at::Tensor& tensor, int64_t direction) {
  if (!tensor.defined()) return std::nullopt;
  return view_of(tensor).select(0, direction);
}

std::span<const int64_t> span_of(const at::Tensor& batch_sizes) {
  return {batch_sizes.const_data_ptr<int64_t>(), static_cast<size_t>(batch_sizes.numel())};
}

// PyTorch's own layer, a step at a time. Its gradients can be differentiated again.
variable_list composed_layer(const Inputs& inputs, const at::Tensor& batch_sizes) {
  const bool is_bidirectional = inputs.directions() == 2;
  if (inputs.cell == CellKind::Lstm) {
    auto [sequence, hidden, cell] =
        at::native::lstm(inputs.all[0], batch_sizes, inputs.states(), inputs.weights(),
                         inputs.has_biases(), 1, 0, true, is_bidirectional);
    return {sequence, hidden, cell};
  }
  using Layer =
      std::tuple<at::Tensor, at::Tensor>(const at::Tensor&, const at::Tensor&, const at::Tensor&,
                                         at::TensorList, bool, int64_t, double, bool, bool);
  Layer* layer = at::native::gru;
  if (inputs.cell == CellKind::Tanh) layer = at::native::rnn_tanh;
  if (inputs.cell == CellKind::Relu) layer = at::native::rnn_relu;
  auto [sequence, hidden] = layer(inputs.all[0], batch_sizes, inputs.all[1], inputs.weights(),
                                  inputs.has_biases(), 1, 0, true, is_bidirectional);
  return {sequence, hidden};
}

variable_list differentiable_gradients(CellKind cell, at::TensorList all,
                                       const at::Tensor& batch_sizes, const variable_list& given) {
  const bool is_differentiated = at::GradMode::is_enabled();
  const at::AutoGradMode recording(true);
  // One tensor may be given twice, or be made from another input. Its aliases are told apart.
  variable_list aliases;
  variable_list wanted;
  for (const at::Tensor& input : all) {
    aliases.push_back(input.alias());
    if (input.requires_grad()) wanted.push_back(aliases.back());
  }
  variable_list results;
  variable_list cotangents;
  auto next_given = given.begin();
  for (const at::Tensor& result : composed_layer({cell, aliases}, batch_sizes)) {
    const at::Tensor& cotangent = *next_given++;
    if (!result.requires_grad()) continue;
    results.push_back(result);
    cotangents.push_back(cotangent);
  }
  const variable_list found =
      torch::autograd::grad(results, wanted, cotangents, true, is_differentiated, true);
  variable_list gradients;
  auto next_found = found.begin();
  for (const at::Tensor& input : all) {
    gradients.push_back(input.requires_grad() ? *next_found++ : at::Tensor());
  }
  return gradients;
}

variable_list gradients_of(const Inputs& inputs, const at::Tensor& batch_sizes,
                           const at::Tensor& workspace, const at::Tensor& old_hidden,
                           const variable_list& given) {
  const gpu::OperatorScope scope("recurrent_layer_backward");
  const at::Tensor& input = inputs.all[0];
  const at::Tensor sequence = given[0].contiguous();
  const at::Tensor hidden = copy_of(given[1], sum_type(input));
  const at::Tensor cell = given.size() > 2 ? copy_of(given[2], sum_type(input)) : at::Tensor();
  const int64_t gates = kernels::gate_count(inputs.cell);
  const at::Tensor input_gates = inputs.new_rows(gates);
  const at::Tensor hidden_gates =
      inputs.cell == CellKind::Gru ? inputs.new_rows(gates) : input_gates;
  std::vector<kernels::Direction> directions;
  directions.reserve(inputs.directions());
  for (int64_t number = 0; number < inputs.directions(); ++number) {
    directions.push_back(
        {.hidden_weight = view_of(inputs.weight(number, Inputs::kHiddenWeight)),
         .hidden = view_of(hidden).select(0, number),
         .cell = part_of(cell, number),
         .sequence = view_of(sequence).narrow(1, number * inputs.units(), inputs.units()),
         .input_gates = view_of(input_gates).select(0, number),
         .hidden_gates = view_of(hidden_gates).select(0, number),
         .workspace = part_of(workspace, number)});
  }
  const kernels::Precision allowed = allowed_precision(at::Float32Op::RNN);
  kernels::run_steps_backward({inputs.cell, span_of(batch_sizes), directions, allowed});

  variable_list gradients(inputs.all.size());
  gradients[1] = hidden.to(input.scalar_type());
  if (cell.defined()) gradients[2] = cell.to(input.scalar_type());
  const auto add_product = [&](size_t place, const kernels::View& left,
                               const kernels::View& right) {
    if (!inputs.all[place].requires_grad()) return;
    const bool is_first = !gradients[place].defined();
    if (is_first) gradients[place] = input.new_empty(inputs.all[place].sizes());
    const kernels::View total = view_of(gradients[place]);
    kernels::matmul(allowed, total, left, right, total, 1, is_first ? 0 : 1);
  };
  for (int64_t number = 0; number < inputs.directions(); ++number) {
    const kernels::Direction& own = directions[number];
    add_product(0, own.input_gates, view_of(inputs.weight(number, Inputs::kInputWeight)));
    add_product(inputs.place(number, Inputs::kInputWeight), own.input_gates.transpose(0, 1),
                view_of(input));
    add_product(inputs.place(number, Inputs::kHiddenWeight), own.hidden_gates.transpose(0, 1),
                view_of(old_hidden).select(0, number));
    if (!inputs.has_biases()) continue;
    const at::Tensor bias = input_gates[number].sum(0);
    gradients[inputs.place(number, Inputs::kInputBias)] = bias;
    gradients[inputs.place(number, Inputs::kHiddenBias)] =
        inputs.cell == CellKind::Gru ? hidden_gates[number].sum(0) : bias.clone();
  }
  return gradients;
}

struct RecurrentLayer : torch::autograd::Function<RecurrentLayer> {
  static variable_list forward(AutogradContext* context, at::TensorList all, CellKind kind,
                               const at::Tensor& batch_sizes, bool is_kept) {
    const gpu::OperatorScope scope("recurrent_layer");
    const Inputs inputs(kind, all);
    const at::Tensor& input = all[0];
    const int64_t units = inputs.units();
    const at::Tensor sequence = input.new_empty({input.size(0), inputs.directions() * units});
    const at::Tensor hidden = copy_of(all[1], input.scalar_type());
    const at::Tensor cell =
        kind == CellKind::Lstm ? copy_of(all[2], sum_type(input)) : at::Tensor();
    const at::Tensor gates = inputs.new_rows(kernels::gate_count(kind));
    const at::Tensor workspace =
        is_kept ? inputs.new_rows(kernels::kept_count(kind)) : at::Tensor();
    const at::Tensor old_hidden = is_kept ? inputs.new_rows(1) : at::Tensor();

    const kernels::Precision allowed = allowed_precision(at::Float32Op::RNN);
    variable_list biases;
    const auto bias_of = [&](int64_t number, Inputs::Weight which) -> std::optional<kernels::View> {
      if (!inputs.has_biases()) return std::nullopt;
      return view_of(biases.emplace_back(inputs.weight(number, which).contiguous()));
    };
    std::vector<kernels::Direction> directions;
    directions.reserve(inputs.directions());
    for (int64_t number = 0; number < inputs.directions(); ++number) {
      directions.push_back({.hidden_weight = view_of(inputs.weight(number, Inputs::kHiddenWeight)),
                            .hidden_bias = bias_of(number, Inputs::kHiddenBias),
                            .hidden = view_of(hidden).select(0, number),
                            .cell = part_of(cell, number),
                            .sequence = view_of(sequence).narrow(1, number * units, units),
                            .input_gates = view_of(gates).select(0, number),
                            .workspace = part_of(workspace, number),
                            .old_hidden = part_of(old_hidden, number)});
      kernels::matmul(allowed, directions.back().input_gates, view_of(input),
                      view_of(inputs.weight(number, Inputs::kInputWeight)).transpose(0, 1),
                      bias_of(number, Inputs::kInputBias));
    }
    kernels::run_steps({kind, span_of(batch_sizes), directions, allowed});

    if (is_kept) {
      variable_list saved = all.vec();
      saved.insert(saved.end(), {batch_sizes, workspace, old_hidden});
      context->save_for_backward(saved);
      context->saved_data["cell"] = static_cast<int64_t>(kind);
    }
    if (!cell.defined()) return {sequence, hidden};
    return {sequence, hidden, cell.to(input.scalar_type())};
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): autograd fixes the signature.
  static variable_list backward(AutogradContext* context, variable_list given) {
    const variable_list saved = context->get_saved_variables();
    const size_t count = saved.size() - 3;
    const at::TensorList all = at::TensorList(saved).slice(0, count);
    const auto cell = static_cast<CellKind>(context->saved_data["cell"].toInt());
    const c10::impl::ExcludeDispatchKeyGuard outside_autocast(
        c10::DispatchKey::AutocastPrivateUse1);
    variable_list gradients =
        at::GradMode::is_enabled() || at::areAnyTensorSubclassLike(given)
            ? differentiable_gradients(cell, all, saved[count], given)
            : gradients_of({cell, all}, saved[count], saved[count + 1], saved[count + 2], given);
    gradients.resize(count + 3);  // For the other arguments of `forward`.
    return gradients;
  }
};

}  // namespace

LayerResult recurrent_layer(CellKind cell, const at::Tensor& input, const at::Tensor& batch_sizes,
                            at::TensorList states, at::TensorList weights) {
  variable_list all{input};
  all.insert(all.end(), states.begin(), states.end());
  all.insert(all.end(), weights.begin(), weights.end());
  const bool is_kept =
      at::GradMode::is_enabled() && std::ranges::any_of(all, &at::Tensor::requires_grad);
  const variable_list results =
      RecurrentLayer::apply(at::TensorList(all), cell, batch_sizes, is_kept);
  return {results[0], {results.begin() + 1, results.end()}};
}

}  // namespace hekla::aten
