#include "generated/cells.h"

#include "aten/core/operands.h"
#include "aten/device/allocator.h"
#include "kernels/rnn/cells.h"

namespace hekla::aten::ops {
namespace {

// The operands of one step, which all follow from the shape and dtype of its hidden state.
class Cell {
 public:
  explicit Cell(const at::Tensor& state) : state_(state) {
    TORCH_CHECK(state.dim() == 2 && state.is_floating_point(), gpu::current_operator(),
                ": expected a floating-point state of 2 dimensions, but got ", state.scalar_type(),
                " of size ", state.sizes(), ".");
  }

  [[nodiscard]] at::Tensor output(int64_t gates = 1) const {
    return allocate_tensor({state_.size(0), gates * state_.size(1)}, {}, state_.scalar_type(),
                           state_.device());
  }

  gpu::Range input(const std::optional<at::Tensor>& tensor, int64_t gates = 1) {
    return dense(tensor, {state_.size(0), gates * state_.size(1)});
  }
  gpu::Range bias(const std::optional<at::Tensor>& tensor, int64_t gates) {
    return dense(tensor, {gates * state_.size(1)});
  }

 private:
  gpu::Range dense(const std::optional<at::Tensor>& tensor, at::IntArrayRef sizes) {
    if (!tensor || !tensor->defined()) return {};
    TORCH_CHECK(tensor->sizes() == sizes && tensor->dtype() == state_.dtype(),
                gpu::current_operator(), ": expected a ", state_.scalar_type(), " tensor of size ",
                sizes, ", but got ", tensor->scalar_type(), " of size ", tensor->sizes(), ".");
    return view_of(inputs_.emplace_back(tensor->contiguous()));
  }

  const at::Tensor& state_;
  c10::SmallVector<at::Tensor, 5> inputs_;
};

at::Tensor bias_gradient(const at::Tensor& gates, bool has_bias) {
  return has_bias ? gates.sum(0) : at::Tensor();
}

}  // namespace

std::tuple<at::Tensor, at::Tensor, at::Tensor> _thnn_fused_lstm_cell(
    const at::Tensor& input_gates, const at::Tensor& hidden_gates, const at::Tensor& cx,
    const std::optional<at::Tensor>& input_bias, const std::optional<at::Tensor>& hidden_bias) {
  Cell cell(cx);
  const at::Tensor hy = cell.output();
  const at::Tensor cy = cell.output();
  const at::Tensor workspace = cell.output(4);
  kernels::run_cell("lstm", view_of(cx), {view_of(hy), view_of(cy), view_of(workspace)},
                    {cell.input(input_gates, 4), cell.input(hidden_gates, 4),
                     cell.bias(input_bias, 4), cell.bias(hidden_bias, 4), cell.input(cx)});
  return {hy, cy, workspace};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> _thnn_fused_lstm_cell_backward_impl(
    const std::optional<at::Tensor>& grad_hy, const std::optional<at::Tensor>& grad_cy,
    const at::Tensor& cx, const at::Tensor& cy, const at::Tensor& workspace, bool has_bias) {
  if (!optional_view_of(grad_hy) && !optional_view_of(grad_cy)) return {};
  Cell cell(cx);
  const at::Tensor grad_gates = cell.output(4);
  const at::Tensor grad_cx = cell.output();
  kernels::run_cell("lstm_backward", view_of(cx), {view_of(grad_gates), view_of(grad_cx)},
                    {cell.input(grad_hy), cell.input(grad_cy), cell.input(cx), cell.input(cy),
                     cell.input(workspace, 4)});
  return {grad_gates, grad_cx, bias_gradient(grad_gates, has_bias)};
}

std::tuple<at::Tensor, at::Tensor> _thnn_fused_gru_cell(
    const at::Tensor& input_gates, const at::Tensor& hidden_gates, const at::Tensor& hx,
    const std::optional<at::Tensor>& input_bias, const std::optional<at::Tensor>& hidden_bias) {
  Cell cell(hx);
  const at::Tensor hy = cell.output();
  const at::Tensor workspace = cell.output(5);
  kernels::run_cell("gru", view_of(hx), {view_of(hy), view_of(workspace)},
                    {cell.input(input_gates, 3), cell.input(hidden_gates, 3),
                     cell.bias(input_bias, 3), cell.bias(hidden_bias, 3), cell.input(hx)});
  return {hy, workspace};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor, at::Tensor>
_thnn_fused_gru_cell_backward(const at::Tensor& grad_hy, const at::Tensor& workspace,
                              bool has_bias) {
  Cell cell(grad_hy);
  const at::Tensor grad_input_gates = cell.output(3);
  const at::Tensor grad_hidden_gates = cell.output(3);
  const at::Tensor grad_hx = cell.output();
  kernels::run_cell("gru_backward", view_of(grad_hy),
                    {view_of(grad_input_gates), view_of(grad_hidden_gates), view_of(grad_hx)},
                    {cell.input(grad_hy), cell.input(workspace, 5)});
  return {grad_input_gates, grad_hidden_gates, grad_hx, bias_gradient(grad_input_gates, has_bias),
          bias_gradient(grad_hidden_gates, has_bias)};
}

}  // namespace hekla::aten::ops
