#include "generated/fake_quantisation.h"

#include <ATen/native/quantized/FakeQuantAffine.h>
#include <ATen/ops/empty_like.h>

#include <limits>

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "aten/ops/pointwise/elementwise.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using kernels::DType;
using kernels::Map;
using kernels::View;

constexpr const char* kFunctions = "kernels/elementwise/functions/fake_quantisation.glsl";

// Each of `scale`, `origin` and `is_on` is a view or a number.
void fake_quantise(const Tensor& output, const Tensor& mask, const Tensor& input, const auto& scale,
                   const auto& origin, int64_t least, int64_t most, const auto& is_on,
                   bool is_origin_whole = true) {
  check_floating(input);
  const View values = view_of(input);
  Map map({kFunctions, "fake_quantise"}, value_type(values.dtype), view_of(output));
  map.output(view_of(mask)).input(values).input(scale).input(origin).input(least).input(most);
  map.input(is_on).input(is_origin_whole).run();
}

View only_element(const Tensor& tensor) {
  TORCH_CHECK(tensor.numel() == 1, "a Tensor with ", tensor.numel(),
              " elements cannot be converted to Scalar");
  return view_of(tensor.squeeze());
}

void per_tensor(Tensor& output, Tensor& mask, const Tensor& input, float scale, int64_t origin,
                int64_t least, int64_t most) {
  fake_quantise(output, mask, input, scale, origin, least, most, true);
}

void per_tensor_from_tensors(Tensor& output, Tensor& mask, const Tensor& input, const Tensor& scale,
                             const Tensor& origin, const Tensor& is_on, int64_t least,
                             int64_t most) {
  const Tensor whole_origin = origin.to(at::kInt);
  fake_quantise(output, mask, input, only_element(scale), only_element(whole_origin), least, most,
                only_element(is_on));
}

void per_channel(at::TensorIterator& values, at::TensorIterator& masks, int64_t least,
                 int64_t most) {
  fake_quantise(values.output(), masks.output(), values.input(0), view_of(values.input(1)),
                view_of(values.input(2)), least, most, true, !values.input(2).is_floating_point());
}

// The iterator has the three gradients, then the input and the output's gradient.
void backward(const at::TensorIterator& iterator, const auto& scale, const auto& origin,
              int64_t least, int64_t most, float factor) {
  Map map({kFunctions, "fake_quantise_backward"}, DType::Float32, view_of(iterator, 0));
  map.output(view_of(iterator, 1)).output(view_of(iterator, 2));
  map.input(view_of(iterator, 3)).input(view_of(iterator, 4)).input(scale).input(origin);
  map.input(least).input(most).input(factor).run();
}

void per_tensor_backward(at::TensorIterator& iterator, float scale, float /*inverse_scale*/,
                         int64_t origin, int64_t least, int64_t most, float factor) {
  backward(iterator, scale, origin, least, most, factor);
}

void per_channel_backward(at::TensorIterator& iterator, int64_t least, int64_t most, float factor) {
  backward(iterator, view_of(iterator, 5), view_of(iterator, 6), least, most, factor);
}

void observe(const Tensor& running, const Tensor& seen, double rate, const Tensor& is_on) {
  const View state = view_of(running.view(-1));
  Map map({kFunctions, "observe"}, DType::Float32, state);
  map.input(state).input(view_of(seen)).input(rate).input(only_element(is_on)).run();
}

}  // namespace

// Nothing here waits for the device, though the two switches are tensors.
std::tuple<Tensor, Tensor> _fused_moving_avg_obs_fq_helper(
    const Tensor& self, const Tensor& observes, const Tensor& quantises, Tensor& low, Tensor& high,
    Tensor& scale, Tensor& origin, double rate, int64_t least, int64_t most, int64_t axis,
    bool is_per_channel, bool is_symmetric) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  TORCH_CHECK(least < most, "quant_min must be less than quant_max");
  const int64_t channels = is_per_channel ? self.size(axis) : 1;
  if (low.numel() == 0) {
    low.resize_({channels}).fill_(kInfinity);
    high.resize_({channels}).fill_(-kInfinity);
    scale.resize_({channels}).fill_(1);
    origin.resize_({channels}).zero_();
  }
  for (const Tensor* state : {&low, &high, &scale, &origin}) {
    TORCH_CHECK(state->numel() == channels, "fused_moving_avg_obs_fake_quant: expected statistics ",
                "for ", channels, " channels, but got ", state->sizes());
  }
  const Tensor rows = (is_per_channel ? self.movedim(axis, 0) : self).reshape({channels, -1});
  const auto [lowest, highest] = rows.aminmax(1);
  observe(low, lowest, rate, observes);
  observe(high, highest, rate, observes);

  const Tensor grid = new_tensor(self, {2, channels}, at::kFloat);
  Map choice({kFunctions, "choose_grid"}, DType::Float32, view_of(grid[0]));
  choice.output(view_of(grid[1])).input(view_of(low.view(-1))).input(view_of(high.view(-1)));
  choice.input(least).input(most).input(is_symmetric).run();
  const Tensor is_on = quantises.ne(0).squeeze();
  scale.copy_(grid[0].view_as(scale).where(is_on, scale));
  origin.copy_(grid[1].view_as(origin).where(is_on, origin));

  at::DimVector sizes(self.dim(), 1);
  if (is_per_channel) sizes[wrap_dim(axis, self)] = channels;
  const Tensor output = at::empty_like(self);
  const Tensor mask = at::empty_like(self, at::kBool);
  fake_quantise(output, mask, self, view_of(scale.view(sizes)), view_of(origin.view(sizes)), least,
                most, only_element(is_on));
  return {output, mask};
}

}  // namespace hekla::aten::ops

namespace at::native {

namespace ops = hekla::aten::ops;
REGISTER_PRIVATEUSE1_DISPATCH(fake_quant_tensor_cachemask_stub, &ops::per_tensor)
REGISTER_PRIVATEUSE1_DISPATCH(fake_quant_tensor_cachemask_tensor_qparams_stub,
                              &ops::per_tensor_from_tensors)
REGISTER_PRIVATEUSE1_DISPATCH(fake_quant_per_channel_cachemask_stub, &ops::per_channel)
REGISTER_PRIVATEUSE1_DISPATCH(fake_quant_grad_learnable_tensor_stub, &ops::per_tensor_backward)
REGISTER_PRIVATEUSE1_DISPATCH(fake_quant_grad_learnable_channel_stub, &ops::per_channel_backward)

}  // namespace at::native
