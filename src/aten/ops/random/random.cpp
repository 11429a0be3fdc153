#include "generated/random.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/TensorIterator.h>
#include <ATen/native/Resize.h>
#include <ATen/native/UnaryOps.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/ones_like.h>

#include <cmath>

#include "aten/ops/pointwise/elementwise.h"
#include "aten/ops/random/random_map.h"

// PyTorch's stubs take generators by value.
// NOLINTBEGIN(performance-unnecessary-value-param)
namespace hekla::aten::ops {
namespace {

using kernels::DType;
using Generator = std::optional<at::Generator>;

kernels::Map sampler(const char* name, DType common, const at::TensorBase& output,
                     const Generator& generator) {
  return sampling_map({"kernels/elementwise/functions/random.glsl", name}, common, output,
                      generator, size_of(common) == 8 ? 2 : 1);
}

kernels::Map real_sampler(const char* name, const at::TensorBase& output,
                          const Generator& generator) {
  TORCH_CHECK_NOT_IMPLEMENTED(output.is_floating_point(), '"', name, "\" not implemented for '",
                              output.scalar_type(), "'");
  return sampler(name, dtype_of(output.scalar_type()), output, generator);
}

// For whole numbers that follow from a probability, and fit any dtype.
DType probability_type(const at::TensorBase& tensor) {
  return tensor.scalar_type() == at::kDouble ? DType::Float64 : DType::Float32;
}

void uniform(at::TensorIteratorBase& iterator, double from, double to, Generator generator) {
  real_sampler("uniform", iterator.output_base(), generator).input(from).input(to).run();
}

void normal(const at::TensorBase& self, double mean, double deviation, Generator generator) {
  at::assert_no_internal_overlap(self);
  real_sampler("normal", self, generator).input(mean).input(deviation).run();
}

void log_normal(at::TensorIteratorBase& iterator, double mean, double deviation,
                Generator generator) {
  real_sampler("log_normal", iterator.output_base(), generator).input(mean).input(deviation).run();
}

void exponential(at::TensorIteratorBase& iterator, double rate, Generator generator) {
  real_sampler("exponential", iterator.output_base(), generator).input(1 / rate).run();
}

void cauchy(at::TensorIteratorBase& iterator, double median, double scale, Generator generator) {
  real_sampler("cauchy", iterator.output_base(), generator).input(median).input(scale).run();
}

void geometric(at::TensorIteratorBase& iterator, double probability, Generator generator) {
  const at::TensorBase& self = iterator.output_base();
  sampler("geometric", probability_type(self), self, generator)
      .input(-1 / std::log1p(-probability))
      .run();
}

void bernoulli(const at::TensorBase& self, double probability, Generator generator) {
  sampler("bernoulli", probability_type(self), self, generator).input(probability).run();
}

void bernoulli_each(const at::TensorBase& self, const at::TensorBase& probabilities,
                    Generator generator) {
  TORCH_CHECK_NOT_IMPLEMENTED(probabilities.is_floating_point(),
                              "\"bernoulli\" not implemented for probabilities of dtype '",
                              probabilities.scalar_type(), "'");
  const at::Tensor each = at::Tensor(probabilities).to(self.device()).expand(self.sizes());
  at::assert_no_partial_overlap(self, each);
  sampler("bernoulli", probability_type(each), self, generator).input(view_of(each)).run();
}

// A count of zero stands for 2^64.
void integers(at::TensorIteratorBase& iterator, uint64_t count, int64_t first,
              Generator generator) {
  sampler("integer", DType::Int64, iterator.output_base(), generator)
      .input(first)
      .input(count)
      .run();
}

void any_integers(at::TensorIteratorBase& iterator, Generator generator) {
  integers(iterator, 0, 0, std::move(generator));
}

// From zero to the last integer before the dtype's first gap.
void natural_numbers(at::TensorIteratorBase& iterator, Generator generator) {
  constexpr std::array kDigits{1, 8, 7, 15, 31, 63, 11, 8, 24, 53};
  const DType dtype = dtype_of(iterator.dtype());
  const uint64_t count = uint64_t{1} << kDigits[static_cast<size_t>(dtype)];
  integers(iterator, is_floating(dtype) ? count + 1 : count, 0, std::move(generator));
}

}  // namespace

std::tuple<at::Tensor, at::Tensor> native_dropout(const at::Tensor& input, double p,
                                                  std::optional<bool> train) {
  const at::TensorOptions flags = input.options().dtype(at::kBool);
  if (!train.value_or(true)) return {input.clone(), at::ones_like(input, flags)};
  TORCH_CHECK(p >= 0 && p <= 1, "dropout probability has to be between 0 and 1, but got ", p);
  const at::Tensor output = at::empty_like(input);
  const at::Tensor mask = at::empty_like(input, flags);
  real_sampler("dropout", output, std::nullopt)
      .output(view_of(mask))
      .input(view_of(input))
      .input(1 - p)
      .input(p == 1 ? 0 : 1 / (1 - p))
      .run();
  return {output, mask};
}

at::Tensor native_dropout_backward(const at::Tensor& grad_output, const at::Tensor& mask,
                                   double scale) {
  if (!grad_output.is_floating_point()) return grad_output.mul(mask).mul(scale);
  at::Tensor grad_input;
  const auto iterator = at::TensorIterator::borrowing_binary_op(grad_input, grad_output, mask);
  run_elementwise(
      {{"kernels/elementwise/functions/arithmetic.glsl", "scaled_product"}, Types::Floating},
      iterator, {scale});
  return iterator.output();
}

at::Tensor& rrelu_with_noise_out(const at::Tensor& self, at::Tensor& noise, const at::Scalar& lower,
                                 const at::Scalar& upper, bool training, Generator generator,
                                 at::Tensor& out) {
  TORCH_CHECK(self.sizes() == noise.sizes(),
              "noise tensor shape must match self tensor shape. Got self.shape = ", self.sizes(),
              " noise.shape = ", noise.sizes());
  const double low = lower.toDouble();
  const double high = upper.toDouble();
  if (!training) return at::leaky_relu_out(out, self, (low + high) / 2);
  at::native::resize_output(out, self.sizes());
  at::assert_no_internal_overlap(out);
  at::assert_no_internal_overlap(noise);
  real_sampler("rrelu", out, generator)
      .output(view_of(noise))
      .input(view_of(self))
      .input(low)
      .input(high)
      .run();
  return out;
}

at::Tensor& rrelu_with_noise_(at::Tensor& self, at::Tensor& noise, const at::Scalar& lower,
                              const at::Scalar& upper, bool training, Generator generator) {
  return rrelu_with_noise_out(self, noise, lower, upper, training, std::move(generator), self);
}

at::Tensor rrelu_with_noise(const at::Tensor& self, at::Tensor& noise, const at::Scalar& lower,
                            const at::Scalar& upper, bool training, Generator generator) {
  at::Tensor out = at::empty_like(self);
  return rrelu_with_noise_out(self, noise, lower, upper, training, std::move(generator), out);
}

}  // namespace hekla::aten::ops
// NOLINTEND(performance-unnecessary-value-param)

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(uniform_stub, &hekla::aten::ops::uniform)
REGISTER_PRIVATEUSE1_DISPATCH(normal_stub, &hekla::aten::ops::normal)
REGISTER_PRIVATEUSE1_DISPATCH(log_normal_stub, &hekla::aten::ops::log_normal)
REGISTER_PRIVATEUSE1_DISPATCH(exponential_stub, &hekla::aten::ops::exponential)
REGISTER_PRIVATEUSE1_DISPATCH(cauchy_stub, &hekla::aten::ops::cauchy)
REGISTER_PRIVATEUSE1_DISPATCH(geometric_stub, &hekla::aten::ops::geometric)
REGISTER_PRIVATEUSE1_DISPATCH(bernoulli_scalar_stub, &hekla::aten::ops::bernoulli)
REGISTER_PRIVATEUSE1_DISPATCH(bernoulli_tensor_stub, &hekla::aten::ops::bernoulli_each)
REGISTER_PRIVATEUSE1_DISPATCH(random_from_to_stub, &hekla::aten::ops::integers)
REGISTER_PRIVATEUSE1_DISPATCH(random_full_64_bits_range_stub, &hekla::aten::ops::any_integers)
REGISTER_PRIVATEUSE1_DISPATCH(random_stub, &hekla::aten::ops::natural_numbers)

}  // namespace at::native
