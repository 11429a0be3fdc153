// Hekla's own operators for the packed weights of GGUF and of bitsandbytes, and for that library's
// 8-bit optimisers. torch_hekla.device.gguf and torch_hekla._bitsandbytes call them.
#include <torch/library.h>

#include <algorithm>
#include <bit>

#include "aten/core/arguments.h"
#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "aten/ops/matmul/factors.h"
#include "gpu/support/error.h"
#include "kernels/quantised/formats.h"
#include "kernels/quantised/optimiser.h"
#include "kernels/quantised/products.h"

namespace hekla::aten {
namespace {

using at::Tensor;
using kernels::divide_up;
using OptionalTensor = std::optional<Tensor>;

// The last dimension of `input` has the weights' inputs, or for a gradient their outputs.
Tensor linear(const Tensor& input, const kernels::PackedWeights& weights,
              const OptionalTensor& bias, bool is_gradient) {
  check_rows(input);
  const int64_t k = is_gradient ? weights.outputs : weights.inputs;
  const int64_t n = is_gradient ? weights.inputs : weights.outputs;
  TORCH_CHECK(input.dim() > 0 && input.size(-1) == k, gpu::current_operator(),
              ": the weights take ", k, " features, but the input has the size ", input.sizes());
  if (bias) {
    check_dtype("the bias", *bias, {at::kFloat, at::kHalf, at::kBFloat16});
    check_sizes("the bias", *bias, {n});
  }
  at::DimVector sizes(input.sizes());
  sizes.pop_back();
  const int64_t count = c10::multiply_integers(sizes);
  const Tensor rows = input.reshape({count, k});
  sizes.push_back(n);
  const Tensor result = new_tensor(input, sizes);
  kernels::multiply_packed({view_of(result.view({count, n})), view_of(rows), weights, is_gradient,
                            optional_view_of(bias)});
  return result;
}

Tensor gguf_linear(const Tensor& input, const Tensor& blocks, std::string_view name,
                   const OptionalTensor& bias, bool is_gradient) {
  const gpu::OperatorScope scope("gguf_linear");
  const Arguments on_one_device(true, input, blocks, bias);
  const auto formats = kernels::gguf_formats();
  const auto format = std::ranges::find(formats, name, &kernels::GgufFormat::name);
  TORCH_CHECK_VALUE(format != formats.end(), "gguf_linear: ", name,
                    " is not among torch.hekla.GGUF_FORMATS");
  check_dtype("the blocks", blocks, {at::kByte});
  TORCH_CHECK(blocks.dim() == 2 && blocks.size(1) % format->block_bytes == 0,
              "gguf_linear: expected a row of ", name, "'s blocks of ", format->block_bytes,
              " bytes for each output, but got the size ", blocks.sizes());
  const bool has_sound_rows =
      blocks.stride(1) == 1 &&
      (blocks.stride(0) | static_cast<int64_t>(view_of(blocks).address)) % format->alignment == 0;
  const Tensor rows = has_sound_rows ? blocks : blocks.clone(at::MemoryFormat::Contiguous);
  return linear(input, kernels::gguf_weights(view_of(rows), *format), bias, is_gradient);
}

c10::Dict<std::string, std::vector<int64_t>> gguf_formats() {
  c10::Dict<std::string, std::vector<int64_t>> sizes;
  for (const kernels::GgufFormat& format : kernels::gguf_formats()) {
    sizes.insert(std::string(format.name), std::vector{format.block_weights, format.block_bytes});
  }
  return sizes;
}

// A contiguous list of at least `count` elements.
kernels::View list_of(const char* name, const Tensor& tensor, at::ScalarType dtype, int64_t count) {
  check_dtype(name, tensor, {dtype});
  TORCH_CHECK(tensor.is_contiguous() && tensor.numel() >= count, gpu::current_operator(),
              ": expected ", name, " to be contiguous, with ", count,
              " elements, but got the size ", tensor.sizes());
  return view_of(tensor);
}

// `parts` are those of kernels::Codebook, in its order.
kernels::Codebook codebook_of(at::TensorList parts, int64_t block, int64_t count) {
  constexpr int64_t kValues = 16;
  constexpr int64_t kByteValues = 256;
  TORCH_CHECK((parts.size() == 3 || parts.size() == 6) && block > 0 &&
                  std::has_single_bit(static_cast<uint64_t>(block)) && count >= 0,
              gpu::current_operator(), ": the block size must be a power of two, but is ", block);
  const bool is_nested = parts.size() > 3;
  const int64_t blocks = divide_up(count, block);
  kernels::Codebook codebook{
      list_of("the weights", parts[0], at::kByte, divide_up(count, 2)),
      list_of("the code", parts[1], at::kFloat, kValues),
      list_of("absmax", parts[2], is_nested ? at::kByte : at::kFloat, blocks), block};
  if (is_nested) {
    codebook.nested = {
        list_of("the nested code", parts[3], at::kFloat, kByteValues),
        list_of("the nested absmax", parts[4], at::kFloat, divide_up(blocks, kByteValues)),
        list_of("the offset", parts[5], at::kFloat, 1)};
  }
  return codebook;
}

Tensor codebook_linear(const Tensor& input, at::TensorList parts, int64_t block, int64_t outputs,
                       int64_t inputs, const OptionalTensor& bias, bool is_gradient) {
  const gpu::OperatorScope scope("gemm_4bit");
  const Arguments on_one_device(true, input, parts, bias);
  return linear(
      input,
      kernels::codebook_weights(codebook_of(parts, block, outputs * inputs), outputs, inputs), bias,
      is_gradient);
}

Tensor codebook_expand(at::TensorList parts, int64_t block, at::IntArrayRef sizes,
                       at::ScalarType dtype) {
  const gpu::OperatorScope scope("dequantize_4bit");
  const Arguments on_one_device(true, parts);
  const int64_t count = c10::multiply_integers(sizes);
  const kernels::Codebook codebook = codebook_of(parts, block, count);
  const Tensor result = new_tensor(parts[0], sizes, dtype);
  check_rows(result);
  kernels::expand_packed(view_of(result), kernels::codebook_weights(codebook, 1, count));
  return result;
}

// `states` has the codes, the scales and the values of each. `numbers` are those of QuantisedStep.
void step_quantised(int64_t rule, const Tensor& weights, const Tensor& gradients,
                    at::TensorList states, at::ArrayRef<double> numbers, int64_t step) {
  const gpu::OperatorScope scope("optimizer_update_8bit_blockwise");
  const Arguments on_one_device(true, weights, gradients, states);
  check_rows(weights);
  const int64_t count = weights.numel();
  std::vector<kernels::QuantisedState> views;
  for (size_t first = 0; first < states.size(); first += 3) {
    views.push_back({list_of("a state", states.at(first), at::kByte, count),
                     list_of("absmax", states.at(first + 1), at::kFloat,
                             divide_up(count, kernels::kStateBlock)),
                     list_of("qmap", states.at(first + 2), at::kFloat, kernels::kStateBlock)});
  }
  kernels::step_quantised({static_cast<int>(rule),
                           {numbers.at(0), numbers.at(1), numbers.at(2)},
                           numbers.at(3),
                           numbers.at(4),
                           numbers.at(5),
                           numbers.at(6),
                           numbers.at(7),
                           step},
                          list_of("the parameter", weights, weights.scalar_type(), count),
                          list_of("the gradient", gradients, weights.scalar_type(), count), views);
}

TORCH_LIBRARY_FRAGMENT(_hekla, library) {
  library.def("gguf_formats", &gguf_formats);
  library.def(
      "gguf_linear(Tensor input, Tensor blocks, str format, Tensor? bias, bool is_gradient) -> "
      "Tensor");
  library.def(
      "codebook_linear(Tensor input, Tensor[] parts, int block, int outputs, int inputs, Tensor? "
      "bias, bool is_gradient) -> Tensor");
  library.def("codebook_expand", &codebook_expand);
  library.def("step_quantised", &step_quantised);
}

TORCH_LIBRARY_IMPL(_hekla, PrivateUse1, library) {
  library.impl("gguf_linear", &gguf_linear);
  library.impl("codebook_linear", &codebook_linear);
}

}  // namespace
}  // namespace hekla::aten
