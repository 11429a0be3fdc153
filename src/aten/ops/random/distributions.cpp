#include "generated/distributions.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/empty_like.h>

#include <cmath>

#include "aten/ops/pointwise/elementwise.h"
#include "aten/ops/random/random_map.h"

// PyTorch's schemas pass generators by value.
// NOLINTBEGIN(performance-unnecessary-value-param)
namespace hekla::aten::ops {
namespace {

kernels::Map sampler(const char* name, const at::Tensor& output,
                     const std::optional<at::Generator>& generator) {
  TORCH_CHECK_NOT_IMPLEMENTED(output.is_floating_point(), '"', name, "\" not implemented for '",
                              output.scalar_type(), "'");
  return sampling_map({"kernels/elementwise/functions/rejection.glsl", name},
                      dtype_of(output.scalar_type()), output, generator, 4);
}

// The smallest normal number. Samples stay above it, so that their logarithms are finite.
double smallest_of(at::ScalarType type) {
  return std::ldexp(1.0, type == at::kDouble ? -1022 : (type == at::kHalf ? -14 : -126));
}

at::Tensor gradient(const char* name, std::initializer_list<const at::Tensor*> inputs) {
  at::TensorIteratorConfig config;
  config.add_owned_output(at::Tensor());
  for (const at::Tensor* input : inputs) config.add_const_input(*input);
  const at::TensorIterator iterator = config.build();
  run_elementwise({{"kernels/elementwise/functions/gamma.glsl", name}, Types::Floating}, iterator);
  return iterator.output();
}

}  // namespace

at::Tensor _standard_gamma(const at::Tensor& self, std::optional<at::Generator> generator) {
  at::Tensor samples = at::empty_like(self);
  sampler("gamma", samples, generator)
      .input(view_of(self))
      .input(smallest_of(self.scalar_type()))
      .run();
  return samples;
}

at::Tensor _sample_dirichlet(const at::Tensor& self, std::optional<at::Generator> generator) {
  TORCH_CHECK_NOT_IMPLEMENTED(self.is_floating_point(), "\"dirichlet\" not implemented for '",
                              self.scalar_type(), "'");
  // With small concentrations, every weight of a row may underflow a narrower dtype.
  const at::Tensor weights = ops::_standard_gamma(self.to(at::kDouble), std::move(generator));
  const at::ScalarType type = self.scalar_type();
  const int digits =
      type == at::kDouble ? 53 : (type == at::kFloat ? 24 : (type == at::kHalf ? 11 : 8));
  const at::Tensor shares = weights.div_(weights.sum(-1, /*keepdim=*/true));
  return shares.clamp_(smallest_of(type), 1 - std::ldexp(1.0, -digits)).to(type);
}

at::Tensor _standard_gamma_grad(const at::Tensor& self, const at::Tensor& output) {
  return gradient("gamma_gradient", {&self, &output});
}

at::Tensor _dirichlet_grad(const at::Tensor& x, const at::Tensor& alpha, const at::Tensor& total) {
  return gradient("dirichlet_gradient", {&x, &alpha, &total});
}

at::Tensor poisson(const at::Tensor& self, std::optional<at::Generator> generator) {
  at::Tensor counts = at::empty_like(self);
  sampler("poisson", counts, generator).input(view_of(self)).run();
  return counts;
}

at::Tensor binomial(const at::Tensor& count, const at::Tensor& prob,
                    std::optional<at::Generator> generator) {
  TORCH_CHECK_VALUE(count.is_floating_point() && prob.is_floating_point(),
                    "binomial only supports floating-point dtypes for count and prob, got: ",
                    count.scalar_type(), " and ", prob.scalar_type());
  at::Tensor counts = count.new_empty(at::infer_size_dimvector(count.sizes(), prob.sizes()));
  sampler("binomial", counts, generator).input(view_of(count)).input(view_of(prob)).run();
  return counts;
}

}  // namespace hekla::aten::ops
// NOLINTEND(performance-unnecessary-value-param)
