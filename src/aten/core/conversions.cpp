#include "aten/core/conversions.h"

#include <limits>

#include "aten/core/complex.h"
#include "aten/core/operands.h"
#include "kernels/elementwise/elementwise.h"

namespace hekla::aten {
namespace {

using kernels::DType;
using kernels::Float8Format;
using kernels::Map;

constexpr const char* kStorageFunctions = "kernels/elementwise/functions/storage_types.glsl";

// PyTorch's versions differ in what overflow gives, so the codes are asked of its own conversion.
template <class Float8>
Float8Format format_of(int fraction_bits, int bias) {
  return {fraction_bits, bias, std::numeric_limits<Float8>::max().x, Float8(1e30F).x,
          Float8(std::numeric_limits<float>::quiet_NaN()).x};
}

bool is_unsigned(const at::Tensor& tensor) {
  return c10::isBarebonesUnsignedType(tensor.scalar_type());
}

bool is_only_stored(const at::Tensor& tensor) { return aten::is_only_stored(tensor.scalar_type()); }

// Between uint64 and floats, int64 serves only below 2^63.
void convert_wide_unsigned(const at::Tensor& to, const at::Tensor& from) {
  constexpr int64_t kTopBit = std::numeric_limits<int64_t>::min();
  constexpr auto kTop = -static_cast<double>(kTopBit);
  const auto wide = [](const at::Tensor& real) {
    return real.scalar_type() == at::kDouble ? at::kDouble : at::kFloat;
  };
  if (from.is_floating_point()) {
    const at::Tensor real = from.to(wide(from));
    const at::Tensor high = real.sub(kTop).to(at::kLong).bitwise_xor_(kTopBit);
    to.view(at::kLong).copy_(high.where(real.ge(kTop), real.to(at::kLong)));
    return;
  }
  // The half of a large value keeps the lowest bit, so that it rounds as the whole would.
  const at::Tensor bits = from.view(at::kLong);
  const at::Tensor half =
      bits.bitwise_right_shift(1).bitwise_and_(~kTopBit).bitwise_or_(bits.bitwise_and(1));
  to.copy_(half.to(wide(to)).mul_(2).where(bits.lt(0), bits.to(wide(to))));
}

void convert_stored(const at::Tensor& to, const at::Tensor& from) {
  const bool is_decoded = is_only_stored(from);
  const at::Tensor& stored = is_decoded ? from : to;
  const kernels::View output = is_decoded ? view_of(to) : bits_of(to);
  const kernels::View input = is_decoded ? bits_of(from) : view_of(from);
  if (const auto format = float8_format(stored.scalar_type())) {
    Map map({kStorageFunctions, is_decoded ? "from_float8" : "to_float8"}, DType::Float32, output);
    map.input(input);
    for (const int constant : *format) map.input(constant);
    map.run();
  } else if (stored.scalar_type() == at::kFloat8_e8m0fnu) {
    Map({kStorageFunctions, is_decoded ? "from_exponent" : "to_exponent"}, DType::Float32, output)
        .input(input)
        .run();
  } else if (stored.itemsize() == 8 && (to.is_floating_point() || from.is_floating_point())) {
    convert_wide_unsigned(to, from);
  } else {
    const auto mask = static_cast<int64_t>(~uint64_t{0} >> (64 - 8 * stored.itemsize()));
    Map({kStorageFunctions, "masked"}, DType::Int64, output).input(input).input(mask).run();
  }
}

void convert_complex(const at::Tensor& to, const at::Tensor& from) {
  const kernels::View real = part_of(to, 0);
  const kernels::View source = part_of(from, 0);
  const bool is_flag = real.dtype == DType::Bool;
  Map map({kComplexFunctions, is_flag ? "is_nonzero" : "copy"},
          from.is_complex() ? source.dtype : real.dtype, real);
  if (to.is_complex()) map.output(part_of(to, 1));
  map.input(source);
  from.is_complex() ? map.input(part_of(from, 1)) : map.input(0);
  const int sign = to.is_neg() == from.is_neg() ? 1 : -1;
  if (!is_flag) map.input(sign).input(to.is_conj() == from.is_conj() ? sign : -sign);
  map.run();
}

}  // namespace

std::optional<Float8Format> float8_format(at::ScalarType type) {
  switch (type) {
    case at::kFloat8_e4m3fn:
      return format_of<at::Float8_e4m3fn>(3, 7);
    case at::kFloat8_e4m3fnuz:
      return format_of<at::Float8_e4m3fnuz>(3, 8);
    case at::kFloat8_e5m2:
      return format_of<at::Float8_e5m2>(2, 15);
    case at::kFloat8_e5m2fnuz:
      return format_of<at::Float8_e5m2fnuz>(2, 16);
    default:
      return std::nullopt;
  }
}

bool is_only_stored(at::ScalarType type) {
  return c10::isBarebonesUnsignedType(type) || float8_format(type) || type == at::kFloat8_e8m0fnu;
}

bool try_convert(const at::Tensor& to, const at::Tensor& from) {
  const auto is_known = [](const at::Tensor& tensor) {
    return is_only_stored(tensor) ? !tensor.is_neg() : has_computable_parts(tensor);
  };
  const auto is_plain = [](const at::Tensor& tensor) {
    return find_dtype(tensor.scalar_type()) && !tensor.is_neg();
  };
  if (!is_known(to) || !is_known(from)) return false;
  if (!is_only_stored(to) && !is_only_stored(from)) {
    convert_complex(to, from);
  } else if (is_plain(to) || is_plain(from)) {
    convert_stored(to, from);
  } else {
    const bool is_integer = is_unsigned(from) && is_unsigned(to);
    const bool is_wide =
        to.scalar_type() == at::kComplexDouble || from.scalar_type() == at::kComplexDouble;
    const at::ScalarType real = is_wide ? at::kDouble : at::kFloat;
    to.copy_(from.to(is_integer ? at::kLong : real, /*non_blocking=*/false, /*copy=*/true));
  }
  return true;
}

}  // namespace hekla::aten
