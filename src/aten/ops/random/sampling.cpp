#include "generated/sampling.h"

#include <ATen/OpMathType.h>
#include <ATen/native/TensorFactories.h>
#include <ATen/ops/searchsorted.h>

#include <limits>

#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "kernels/reduce/softmax.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using OptionalGenerator = std::optional<at::Generator>;

Tensor checked_weights(const Tensor& self, const Tensor& divisors) {
  Tensor out = new_tensor(self, self.sizes(), at::toOpMathType(self.scalar_type()));
  kernels::check_probabilities(view_of(out), view_of(self), optional_view_of(divisors),
                               wrap_dim(-1, self));
  return out;
}

// Each category waits an exponential time at the rate of its weight, and the first to finish win.
Tensor draw_by_race(const Tensor& self, int64_t count, const OptionalGenerator& generator) {
  const Tensor times = new_tensor(self, self.sizes(), at::toOpMathType(self.scalar_type()))
                           .exponential_(1, generator);
  return std::get<1>(checked_weights(self, times).topk(count));
}

Tensor draw_with_replacement(const Tensor& self, int64_t count,
                             const OptionalGenerator& generator) {
  const Tensor weights = checked_weights(self, {});
  // A parallel sum rounds each total differently, which could give a zero weight some width.
  const Tensor bounds = std::get<0>(weights.cumsum(-1).masked_fill_(weights.eq(0), 0).cummax(-1));
  at::DimVector shape(self.sizes());
  shape.back() = count;
  const Tensor total = bounds.slice(-1, -1);
  const Tensor points = new_tensor(weights, shape).uniform_(-1, 0, generator).mul_(total.neg());
  return at::searchsorted(bounds, points);
}

}  // namespace

Tensor& randperm_generator_out(int64_t count, OptionalGenerator generator, Tensor& out) {
  TORCH_CHECK(count >= 0, "n must be non-negative, got", count);
  at::native::check_supported_max_int_with_precision(count, out);
  out.resize_({count});
  // With 64 bits, ties are too rare to favour any order.
  const Tensor keys = new_tensor(out, {count}, at::kLong)
                          .random_(std::numeric_limits<int64_t>::min(), std::nullopt, generator);
  return out.copy_(keys.argsort());
}

Tensor multinomial(const Tensor& self, int64_t count, bool replacement,
                   OptionalGenerator generator) {
  TORCH_CHECK(self.dim() == 1 || self.dim() == 2, "prob_dist must be 1 or 2 dim");
  TORCH_CHECK(
      self.is_floating_point(),
      "multinomial only supports floating-point dtypes for input, got: ", self.scalar_type());
  TORCH_CHECK(count > 0, "cannot sample n_sample <= 0 samples");
  TORCH_CHECK(self.size(-1) >= (replacement ? 1 : count),
              "cannot sample n_sample > prob_dist.size(-1) samples without replacement");
  return replacement && count > 1 ? draw_with_replacement(self, count, generator)
                                  : draw_by_race(self, count, generator);
}

Tensor& multinomial_out(const Tensor& self, int64_t count, bool replacement,
                        OptionalGenerator generator, Tensor& out) {
  TORCH_CHECK(out.scalar_type() == at::kLong,
              "multinomial expects Long tensor out, got: ", out.scalar_type());
  const Tensor drawn = ops::multinomial(self, count, replacement, std::move(generator));
  prepare_out(out, self, drawn.sizes(), at::kLong);
  return out.copy_(drawn);
}

}  // namespace hekla::aten::ops
