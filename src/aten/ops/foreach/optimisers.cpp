#include "generated/optimisers.h"

#include <ATen/ops/empty_like.h>

#include <utility>

#include "aten/core/operands.h"
#include "aten/ops/foreach/tensor_lists.h"
#include "kernels/foreach/foreach.h"
#include "kernels/foreach/optimisers.h"

namespace hekla::aten::ops {
namespace {

using kernels::UpdateRule;

// Sorts rows into a table for each dtype and device. A tensor in a layout that a table cannot hold
// is replaced by a copy, and updated from it afterwards.
class Tables {
 public:
  // Starts a row with `tensor`.
  void begin(const at::Tensor& tensor) {
    const kernels::DType dtype = dtype_of(tensor.scalar_type());
    TORCH_CHECK(is_floating(dtype), gpu::current_operator(), " needs floating-point tensors, not ",
                tensor.scalar_type(), ".");
    gpu::Device& device = gpu_of(tensor);
    const auto found = std::ranges::find_if(tables_, [&](const kernels::Table& table) {
      return table.dtype() == dtype && &table.device() == &device;
    });
    table_ = found != tables_.end() ? &*found : &tables_.emplace_back(device, dtype);
    model_ = fits_table(tensor) ? tensor : stand_in(tensor, tensor, true);
    table_->row(tensor.numel()).writes(checked_address(model_));
  }

  void add(const at::Tensor& tensor, bool is_written) {
    TORCH_CHECK(tensor.sizes() == model_.sizes() && tensor.device() == model_.device(),
                gpu::current_operator(), ": a parameter of size ", model_.sizes(), " on ",
                model_.device(), " has a gradient or state of size ", tensor.sizes(), " on ",
                tensor.device(), ".");
    const gpu::Address address =
        checked_address(lies_like(tensor, model_) ? tensor : stand_in(tensor, model_, is_written));
    is_written ? table_->writes(address) : table_->reads(address);
  }

  void add_count(const at::Tensor& count) {
    TORCH_CHECK(count.numel() == 1, gpu::current_operator(),
                ": a step count must have one element.");
    const bool is_ready = count.scalar_type() == at::kFloat && count.device() == model_.device();
    if (!is_ready) copies_.emplace_back(at::Tensor(), count.to(model_.device(), at::kFloat));
    table_->reads(checked_address(is_ready ? count : copies_.back().second), sizeof(float));
  }

  template <class Kernel>
  void run(const Kernel& kernel) const {
    for (const kernels::Table& table : tables_) kernel(table);
    for (const auto& [original, copy] : copies_) {
      if (original.defined()) original.copy_(copy);
    }
  }

 private:
  at::Tensor stand_in(const at::Tensor& tensor, const at::Tensor& model, bool is_written) {
    at::Tensor copy = at::empty_like(model).copy_(tensor);
    copies_.emplace_back(is_written ? tensor : at::Tensor(), copy);
    return copy;
  }

  std::vector<kernels::Table> tables_;
  kernels::Table* table_ = nullptr;
  at::Tensor model_;
  std::vector<std::pair<at::Tensor, at::Tensor>> copies_;
};

kernels::View number_of(const at::Tensor& tensor, const char* name,
                        at::ScalarType type = at::kFloat) {
  TORCH_CHECK(tensor.is_privateuseone() && tensor.numel() == 1 && tensor.scalar_type() == type,
              gpu::current_operator(), ": ", name, " must be a 1-element ", type,
              " tensor on the device.");
  kernels::View view = view_of(tensor);
  view.sizes.clear();
  view.strides.clear();
  return view;
}

// What the optimisers have in common.
class Step {
 public:
  Step(double rate, double weight_decay, bool maximize, const std::optional<at::Tensor>& grad_scale,
       const std::optional<at::Tensor>& found_inf)
      : settings_{.rate = rate, .weight_decay = weight_decay, .maximize = maximize} {
    if (grad_scale && grad_scale->defined())
      settings_.gradient_scale = number_of(*grad_scale, "grad_scale");
    if (found_inf && found_inf->defined()) settings_.skip = number_of(*found_inf, "found_inf");
  }

  Step(const at::Tensor& rate, double weight_decay, bool maximize,
       const std::optional<at::Tensor>& grad_scale, const std::optional<at::Tensor>& found_inf)
      : Step(rate.is_cpu() ? rate.item<double>() : 0, weight_decay, maximize, grad_scale,
             found_inf) {
    if (rate.is_cpu()) return;
    rate_ = rate.to(at::kFloat);
    settings_.device_rate = number_of(rate_, "lr");
  }

  Step& keeping(at::TensorList state, bool is_used = true) {
    if (is_used) states_.push_back(state);
    return *this;
  }

  void run(const UpdateRule& rule, at::TensorList parameters, at::TensorList gradients,
           std::optional<at::TensorList> counts = std::nullopt) const {
    const auto is_complete = [&](at::TensorList list) { return list.size() == parameters.size(); };
    TORCH_CHECK(is_complete(gradients) && is_complete(counts.value_or(parameters)) &&
                    std::ranges::all_of(states_, is_complete),
                gpu::current_operator(), ": Tensor lists must have the same number of tensors.");
    Tables tables;
    for (size_t row = 0; row < parameters.size(); ++row) {
      tables.begin(parameters[row]);
      tables.add(gradients[row], !settings_.gradient_scale.empty());
      for (const at::TensorList state : states_) tables.add(state[row], true);
      if (counts) tables.add_count((*counts)[row]);
    }
    mark_changed(parameters);
    tables.run([&](const kernels::Table& table) {
      kernels::optimise_rows(table, rule, static_cast<int>(states_.size()), settings_);
    });
  }

 private:
  kernels::StepSettings settings_;
  gpu::FixedVector<at::TensorList, 3> states_;
  at::Tensor rate_;
};

}  // namespace

void _fused_sgd_(at::TensorList self, at::TensorList grads, at::TensorList momentum_buffer_list,
                 double weight_decay, double momentum, double lr, double dampening, bool nesterov,
                 bool maximize, bool is_first_step, const std::optional<at::Tensor>& grad_scale,
                 const std::optional<at::Tensor>& found_inf) {
  Step(lr, weight_decay, maximize, grad_scale, found_inf)
      .keeping(momentum_buffer_list, momentum != 0)
      .run(UpdateRule::sgd(momentum, dampening, nesterov, is_first_step), self, grads);
}

void _fused_sgd__tensor_lr(at::TensorList self, at::TensorList grads,
                           at::TensorList momentum_buffer_list, double weight_decay,
                           double momentum, const at::Tensor& lr, double dampening, bool nesterov,
                           bool maximize, bool is_first_step,
                           const std::optional<at::Tensor>& grad_scale,
                           const std::optional<at::Tensor>& found_inf) {
  Step(lr, weight_decay, maximize, grad_scale, found_inf)
      .keeping(momentum_buffer_list, momentum != 0)
      .run(UpdateRule::sgd(momentum, dampening, nesterov, is_first_step), self, grads);
}

void _fused_adam_(at::TensorList self, at::TensorList grads, at::TensorList exp_avgs,
                  at::TensorList exp_avg_sqs, at::TensorList max_exp_avg_sqs,
                  at::TensorList state_steps, double lr, double beta1, double beta2,
                  double weight_decay, double eps, bool amsgrad, bool maximize,
                  const std::optional<at::Tensor>& grad_scale,
                  const std::optional<at::Tensor>& found_inf) {
  Step(lr, weight_decay, maximize, grad_scale, found_inf)
      .keeping(exp_avgs)
      .keeping(exp_avg_sqs)
      .keeping(max_exp_avg_sqs, amsgrad)
      .run(UpdateRule::adam(beta1, beta2, eps, false), self, grads, state_steps);
}

void _fused_adam__tensor_lr(at::TensorList self, at::TensorList grads, at::TensorList exp_avgs,
                            at::TensorList exp_avg_sqs, at::TensorList max_exp_avg_sqs,
                            at::TensorList state_steps, const at::Tensor& lr, double beta1,
                            double beta2, double weight_decay, double eps, bool amsgrad,
                            bool maximize, const std::optional<at::Tensor>& grad_scale,
                            const std::optional<at::Tensor>& found_inf) {
  Step(lr, weight_decay, maximize, grad_scale, found_inf)
      .keeping(exp_avgs)
      .keeping(exp_avg_sqs)
      .keeping(max_exp_avg_sqs, amsgrad)
      .run(UpdateRule::adam(beta1, beta2, eps, false), self, grads, state_steps);
}

void _fused_adamw_(at::TensorList self, at::TensorList grads, at::TensorList exp_avgs,
                   at::TensorList exp_avg_sqs, at::TensorList max_exp_avg_sqs,
                   at::TensorList state_steps, double lr, double beta1, double beta2,
                   double weight_decay, double eps, bool amsgrad, bool maximize,
                   const std::optional<at::Tensor>& grad_scale,
                   const std::optional<at::Tensor>& found_inf) {
  Step(lr, weight_decay, maximize, grad_scale, found_inf)
      .keeping(exp_avgs)
      .keeping(exp_avg_sqs)
      .keeping(max_exp_avg_sqs, amsgrad)
      .run(UpdateRule::adam(beta1, beta2, eps, true), self, grads, state_steps);
}

void _fused_adamw__tensor_lr(at::TensorList self, at::TensorList grads, at::TensorList exp_avgs,
                             at::TensorList exp_avg_sqs, at::TensorList max_exp_avg_sqs,
                             at::TensorList state_steps, const at::Tensor& lr, double beta1,
                             double beta2, double weight_decay, double eps, bool amsgrad,
                             bool maximize, const std::optional<at::Tensor>& grad_scale,
                             const std::optional<at::Tensor>& found_inf) {
  Step(lr, weight_decay, maximize, grad_scale, found_inf)
      .keeping(exp_avgs)
      .keeping(exp_avg_sqs)
      .keeping(max_exp_avg_sqs, amsgrad)
      .run(UpdateRule::adam(beta1, beta2, eps, true), self, grads, state_steps);
}

void _fused_adagrad_(at::TensorList self, at::TensorList grads, at::TensorList state_sums,
                     at::TensorList state_steps, double lr, double lr_decay, double weight_decay,
                     double eps, bool maximize, const std::optional<at::Tensor>& grad_scale,
                     const std::optional<at::Tensor>& found_inf) {
  Step(lr, weight_decay, maximize, grad_scale, found_inf)
      .keeping(state_sums)
      .run(UpdateRule::adagrad(lr_decay, eps), self, grads, state_steps);
}

void _fused_adagrad__tensor_lr(at::TensorList self, at::TensorList grads, at::TensorList state_sums,
                               at::TensorList state_steps, const at::Tensor& lr, double lr_decay,
                               double weight_decay, double eps, bool maximize,
                               const std::optional<at::Tensor>& grad_scale,
                               const std::optional<at::Tensor>& found_inf) {
  Step(lr, weight_decay, maximize, grad_scale, found_inf)
      .keeping(state_sums)
      .run(UpdateRule::adagrad(lr_decay, eps), self, grads, state_steps);
}

void _amp_foreach_non_finite_check_and_unscale_(at::TensorList self, at::Tensor& found_inf,
                                                const at::Tensor& inv_scale) {
  const kernels::View factor = number_of(inv_scale, "inv_scale");
  const kernels::View flag = number_of(found_inf, "found_inf");
  Tables tables;
  for (const at::Tensor& gradient : self) tables.begin(gradient);
  tables.run([&](const kernels::Table& table) { kernels::unscale_rows(table, factor, flag); });
}

at::Tensor& _amp_update_scale_(at::Tensor& self, at::Tensor& growth_tracker,
                               const at::Tensor& found_inf, double scale_growth_factor,
                               double scale_backoff_factor, int64_t growth_interval) {
  const kernels::View scale = number_of(self, "current_scale");
  const kernels::View successes = number_of(growth_tracker, "growth_tracker", at::kInt);
  kernels::Map({"kernels/elementwise/functions/loss.glsl", "update_loss_scale"}, scale.dtype, scale)
      .output(successes)
      .input(scale)
      .input(successes)
      .input(number_of(found_inf, "found_inf"))
      .input(scale_growth_factor)
      .input(scale_backoff_factor)
      .input(growth_interval)
      .run();
  return self;
}

}  // namespace hekla::aten::ops
