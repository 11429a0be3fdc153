#include "kernels/fusion/library.h"

#include <algorithm>
#include <array>

namespace hekla::kernels::fusion {
namespace {

constexpr std::string_view kFolder = "kernels/elementwise/functions/";

}  // namespace

bool is_fusable(std::string_view file, std::string_view function, DType common) {
  using namespace std::string_view_literals;
  constexpr std::array kForAnyDtype{"arithmetic.glsl"sv, "identity.glsl"sv, "activation.glsl"sv,
                                    "comparison.glsl"sv, "bits.glsl"sv,     "ranges.glsl"sv};
  constexpr std::array kForFloats{"exponential.glsl"sv, "division.glsl"sv, "gaussian.glsl"sv,
                                  "trigonometric.glsl"sv, "storage_types.glsl"sv};
  if (!file.starts_with(kFolder) || function == "assert" || function == "div_trunc") return false;
  file.remove_prefix(kFolder.size());
  return std::ranges::find(kForAnyDtype, file) != kForAnyDtype.end() ||
         (is_floating(common) && std::ranges::find(kForFloats, file) != kForFloats.end());
}

bool is_fusable_reduction(std::string_view file) {
  using namespace std::string_view_literals;
  constexpr std::array kFiles{
      "/sums.glsl"sv,           "/extremes.glsl"sv,         "/variance.glsl"sv,
      "/softmax.glsl"sv,        "/softmax_backward.glsl"sv, "/layers.glsl"sv,
      "/layers_backward.glsl"sv};
  return std::ranges::any_of(kFiles, [&](std::string_view name) { return file.ends_with(name); });
}

}  // namespace hekla::kernels::fusion
