#include "generated/convolution.h"

#include <ATen/Context.h>
#include <ATen/DimVector.h>
#include <ATen/ops/empty.h>
#include <torch/library.h>

#include "aten/core/operands.h"
#include "aten/core/precision.h"
#include "kernels/conv/convolution.h"

namespace hekla::aten::ops {
namespace {

constexpr int64_t kLeadingDims = 2;

kernels::Convolution geometry_of(at::IntArrayRef stride, at::IntArrayRef padding,
                                 at::IntArrayRef dilation, int64_t groups) {
  TORCH_CHECK(!stride.empty() && stride.size() <= 3,
              "convolution takes one to three spatial dimensions, but got ", stride.size());
  for (const int64_t step : dilation) {
    TORCH_CHECK(step > 0, "dilation should be greater than zero, but got ", dilation);
  }
  return {dims_of(stride), dims_of(padding), dims_of(dilation), groups,
          allowed_precision(at::Float32Op::CONV)};
}

void check_dtype(const at::Tensor& input, const at::Tensor& other, const char* name) {
  TORCH_CHECK(input.scalar_type() == other.scalar_type(), "Input type (", input.scalar_type(),
              ") and ", name, " type (", other.scalar_type(), ") should be the same");
  TORCH_CHECK_NOT_IMPLEMENTED(input.scalar_type() != at::kBool,
                              "\"convolution\" not implemented for 'Bool'");
}

// Channels last if either operand has them so, as on the CPU and with cuDNN. The compiler's fake
// kernels call this too.
at::Tensor new_result(const at::Tensor& like, at::SymIntArrayRef sizes, at::MemoryFormat input,
                      at::MemoryFormat weight) {
  return at::empty_symint(sizes, like.options(),
                          input == at::MemoryFormat::Contiguous ? weight : input);
}

at::Tensor new_tensor(at::IntArrayRef sizes, const at::Tensor& input, const at::Tensor& weight) {
  return new_result(input, c10::fromIntArrayRefSlow(sizes), input.suggest_memory_format(),
                    weight.suggest_memory_format());
}

at::DimVector output_sizes(const kernels::Convolution& geometry, const at::Tensor& input,
                           const at::Tensor& weight, bool transposed,
                           at::IntArrayRef output_padding) {
  at::DimVector sizes{input.size(0),
                      transposed ? weight.size(1) * geometry.groups : weight.size(0)};
  for (int64_t axis = 0; axis + kLeadingDims < input.dim(); ++axis) {
    const int64_t size = input.size(axis + kLeadingDims);
    const int64_t taps = weight.size(axis + kLeadingDims);
    const int64_t stride = geometry.stride[axis];
    const int64_t margin = geometry.dilation[axis] * (taps - 1) - 2 * geometry.padding[axis];
    TORCH_CHECK(taps > 0, "kernel size should be greater than zero, but got ", weight.sizes());
    if (!transposed) {
      sizes.push_back((size - margin - 1) / stride + 1);
      continue;
    }
    TORCH_CHECK(output_padding[axis] < std::max(stride, geometry.dilation[axis]),
                "output padding must be smaller than either stride or dilation, but got ",
                output_padding);
    sizes.push_back((size - 1) * stride + margin + output_padding[axis] + 1);
    TORCH_CHECK(sizes.back() > 0, "Given input size ", input.sizes(),
                ", the calculated output size ", sizes.back(), " is too small");
  }
  return sizes;
}

// One pass, into an output that torch_hekla.compiler has laid out after checking the operands.
// `numbers` are the pass, the groups, and then the strides, the paddings and the dilations.
void convolve_into(const at::Tensor& first, const at::Tensor& second,
                   const std::optional<at::Tensor>& bias, at::IntArrayRef numbers,
                   const at::Tensor& out) {
  enum Pass : uint8_t { kForward, kTransposed, kWeight };
  const gpu::OperatorScope scope("convolution");
  const int64_t axes = out.dim() - kLeadingDims;
  const kernels::Convolution geometry =
      geometry_of(numbers.slice(2, axes), numbers.slice(2 + axes, axes),
                  numbers.slice(2 + 2 * axes, axes), numbers.at(1));
  if (numbers[0] == kWeight) {
    kernels::convolution_weight_gradient(geometry, view_of(out), view_of(first), view_of(second));
    return;
  }
  (numbers[0] == kTransposed ? kernels::convolve_transposed : kernels::convolve)(
      geometry, view_of(out), view_of(first), view_of(second), optional_view_of(bias));
}

TORCH_LIBRARY_FRAGMENT(_hekla, library) {
  library.def("convolve_into", &convolve_into);
  library.def("new_convolution_result", &new_result);
}

}  // namespace

at::Tensor convolution_overrideable(const at::Tensor& input, const at::Tensor& weight,
                                    const std::optional<at::Tensor>& bias, at::IntArrayRef stride,
                                    at::IntArrayRef padding, at::IntArrayRef dilation,
                                    bool transposed, at::IntArrayRef output_padding,
                                    int64_t groups) {
  const kernels::Convolution geometry = geometry_of(stride, padding, dilation, groups);
  check_dtype(input, weight, "weight");
  if (bias && bias->defined()) check_dtype(input, *bias, "bias");
  at::Tensor output =
      new_tensor(output_sizes(geometry, input, weight, transposed, output_padding), input, weight);
  (transposed ? kernels::convolve_transposed : kernels::convolve)(
      geometry, view_of(output), view_of(input), view_of(weight), optional_view_of(bias));
  return output;
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> convolution_backward_overrideable(
    const at::Tensor& grad_output, const at::Tensor& input, const at::Tensor& weight,
    at::IntArrayRef stride, at::IntArrayRef padding, at::IntArrayRef dilation, bool transposed,
    at::IntArrayRef output_padding, int64_t groups, std::array<bool, 3> output_mask) {
  const kernels::Convolution geometry = geometry_of(stride, padding, dilation, groups);
  check_dtype(input, weight, "weight");
  check_dtype(input, grad_output, "gradient");
  const at::DimVector expected = output_sizes(geometry, input, weight, transposed, output_padding);
  TORCH_CHECK(grad_output.sizes() == at::IntArrayRef(expected), "Expected a gradient of size ",
              at::IntArrayRef(expected), ", but got ", grad_output.sizes());

  const kernels::View gradient = view_of(grad_output);
  at::Tensor grad_input;
  at::Tensor grad_weight;
  at::Tensor grad_bias;
  // The weight's scratch memory is free again before the input's gradient takes its own.
  if (output_mask[1]) {
    grad_weight = new_tensor(weight.sizes(), weight, weight);
    const kernels::View image = view_of(input);
    kernels::convolution_weight_gradient(geometry, view_of(grad_weight),
                                         transposed ? image : gradient,
                                         transposed ? gradient : image);
  }
  if (output_mask[0]) {
    grad_input = new_tensor(input.sizes(), input, weight);
    (transposed ? kernels::convolve : kernels::convolve_transposed)(
        geometry, view_of(grad_input), gradient, view_of(weight), std::nullopt);
  }
  if (output_mask[2]) {
    at::DimVector dims{0};
    for (int64_t dim = kLeadingDims; dim < input.dim(); ++dim) dims.push_back(dim);
    grad_bias = grad_output.sum(dims);
  }
  return {grad_input, grad_weight, grad_bias};
}

}  // namespace hekla::aten::ops
