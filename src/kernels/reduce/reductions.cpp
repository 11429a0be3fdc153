#include "kernels/reduce/reductions.h"

#include <cmath>

#include "kernels/reduce/reduce.h"

namespace hekla::kernels {
namespace {

constexpr const char* kSums = "kernels/reduce/functions/sums.glsl";
constexpr const char* kExtremes = "kernels/reduce/functions/extremes.glsl";

void reduce(const ReduceFunction& function, DType common, const View& result, const View& input,
            Axes axes) {
  Reduce(function, common, input, axes).result(result).run();
}

}  // namespace

bool is_long_product(DType dtype, int64_t count) {
  // Each factor adds at most 6e-8. float32 allows 1.3e-6, and float16 rounds by 5e-4 in any case.
  return value_type(dtype) == DType::Float32 && count > (dtype == DType::Float32 ? 20 : 4096);
}

void sum(const View& result, const View& input, Axes axes) {
  if (input.dtype == DType::Bool && result.dtype == DType::Int64) {
    count_nonzero(result, input, axes);
  } else {
    reduce({kSums, "SUM"}, result.dtype, result, input, axes);
  }
}

void nan_sum(const View& result, const View& input, Axes axes) {
  reduce({kSums, "NAN_SUM"}, result.dtype, result, input, axes);
}

void mean(const View& result, const View& input, Axes axes) {
  reduce({kSums, "MEAN"}, result.dtype, result, input, axes);
}

void multiply_out(const View& result, const View& input, Axes axes) {
  if (result.empty()) return;
  if (!is_floating(result.dtype)) {
    reduce({kSums, "PRODUCT"}, result.dtype, result, input, axes);
    return;
  }
  const bool is_long = is_long_product(result.dtype, input.numel() / result.numel());
  reduce({.file = "kernels/reduce/functions/float_product.glsl",
          .name = is_long ? "LONG_PRODUCT" : "PRODUCT",
          .fields = is_long ? 3 : 2,
          .is_heavy = is_long},
         result.dtype, result, input, axes);
}

void multiply_out_complex(const View& result, const View& input, Axes axes) {
  const auto part = [](const View& pairs, int index) {
    return pairs.select(pairs.rank() - 1, index);
  };
  Reduce({"kernels/reduce/functions/complex_product.glsl", "PRODUCT", 3}, result.dtype,
         part(input, 0), axes)
      .input(part(input, 1))
      .result(part(result, 0))
      .result(part(result, 1))
      .run();
}

void vector_norm(const View& result, const View& input, Axes axes, double order) {
  const DType common = value_type(result.dtype);
  if (std::isinf(order)) {
    const char* name = order > 0 ? "GREATEST_MAGNITUDE" : "LEAST_MAGNITUDE";
    reduce({kExtremes, name}, common, result, input, axes);
  } else if (order == 0 || order == 1 || order == 2) {
    const char* name = order == 0 ? "NORM_0" : (order == 1 ? "NORM_1" : "NORM_2");
    reduce({kSums, name}, common, result, input, axes);
  } else {
    Reduce({kSums, "NORM"}, common, input, axes)
        .result(result)
        .scalar(order)
        .scalar(1 / order)
        .run();
  }
}

void log_sum_exp(const View& result, const View& input, Axes axes) {
  reduce({"kernels/reduce/functions/softmax.glsl", "LOG_SUM_EXP", 2}, value_type(result.dtype),
         result, input, axes);
}

void count_nonzero(const View& result, const View& input, Axes axes) {
  reduce({kSums, "COUNT_NONZERO"}, DType::Int64, result, input, axes);
}

void exclusive_or(const View& result, const View& input, Axes axes) {
  reduce({kSums, "EXCLUSIVE_OR"}, result.dtype, result, input, axes);
}

void all_nonzero(const View& result, const View& input, Axes axes) {
  reduce({kExtremes, "MINIMUM"}, DType::Bool, result, input, axes);
}

void any_nonzero(const View& result, const View& input, Axes axes) {
  reduce({kExtremes, "MAXIMUM"}, DType::Bool, result, input, axes);
}

void any_unequal(const View& result, const View& first, const View& second) {
  Reduce({kSums, "COUNT_UNEQUAL"}, value_type(first.dtype), first, Axes::all())
      .input(second)
      .result(result)
      .run();
}

void extreme(Extreme which, const View& result, const View& input, Axes axes) {
  const char* name = which == Extreme::Least ? "MINIMUM" : "MAXIMUM";
  reduce({kExtremes, name}, input.dtype, result, input, axes);
}

void both_extremes(const View& least, const View& greatest, const View& input, Axes axes) {
  Reduce({kExtremes, "BOTH_EXTREMES", 2}, input.dtype, input, axes)
      .result(least)
      .result(greatest)
      .run();
}

void locate_extreme(Extreme which, const std::optional<View>& values, const View& positions,
                    const View& input, Axes axes) {
  const char* name = which == Extreme::Least ? "ARG_MINIMUM" : "ARG_MAXIMUM";
  Reduce({kExtremes, name, 2, true}, input.dtype, input, axes)
      .result(values)
      .result(positions)
      .run();
}

void spread(Spread kind, const View& result, const std::optional<View>& means, const View& input,
            Axes axes, double divisor) {
  const char* name = kind == Spread::Variance ? "VARIANCE" : "DEVIATION";
  Reduce({"kernels/reduce/functions/variance.glsl", name, 4}, value_type(result.dtype), input, axes)
      .result(result)
      .result(means)
      .scalar(divisor)
      .run();
}

}  // namespace hekla::kernels
