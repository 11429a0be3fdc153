#include "kernels/fusion/library.h"

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "gpu/compiler/sources.h"

namespace hekla::kernels::fusion {
namespace {

constexpr std::string_view kFolder = "kernels/elementwise/functions/";
constexpr std::string_view kOpening = "kernels/elementwise/functions/floating.glsl";

// The functions that a file defines. Each definition begins a line with its type.
void add_names(std::string_view file, std::set<std::string>& names) {
  std::istringstream lines(gpu::read_source(std::string(file)));
  for (std::string line; std::getline(lines, line);) {
    const size_t space = line.find(' ');
    const size_t opening = line.find('(');
    if (!line.empty() && std::isalpha(line[0]) != 0 && space < opening &&
        opening != std::string::npos) {
      names.insert(line.substr(space + 1, opening - space - 1));
    }
  }
}

}  // namespace

bool is_fusable(std::string_view file, std::string_view function, DType common) {
  using namespace std::string_view_literals;
  constexpr std::array kForAnyDtype{"arithmetic.glsl"sv, "identity.glsl"sv, "activation.glsl"sv,
                                    "comparison.glsl"sv, "bits.glsl"sv};
  constexpr std::array kForFloats{"exponential.glsl"sv, "division.glsl"sv, "gaussian.glsl"sv,
                                  "trigonometric.glsl"sv};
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

// GLSL has no templates, so a file is included again for each dtype, with its functions renamed.
std::string define_functions(std::span<const Operation* const> maps) {
  // Floats come first: only they compile the maths library, which is included once.
  std::map<DType, std::set<std::string_view>, std::greater<>> files;
  for (const Operation* map : maps) files[map->common].insert(map->file);

  std::string text;
  for (const auto& [common, own] : files) {
    std::set<std::string> names;
    add_names(kOpening, names);
    for (const std::string_view file : own) add_names(file, names);
    const char* dtype = glsl_name(common);
    text += gpu::join("#undef COMMON\n#undef Value\n#define COMMON ", dtype,
                      "\n#define Value VALUE_TYPE(COMMON)\n");
    for (const std::string& name : names)
      text += gpu::join("#define ", name, " ", name, "_", dtype, "\n");
    text += gpu::join("#include \"", kOpening, "\" again\n");
    for (const std::string_view file : own) text += gpu::join("#include \"", file, "\" again\n");
    for (const std::string& name : names) text += gpu::join("#undef ", name, "\n");
  }
  return text;
}

std::string function_name(const Operation& map) {
  return gpu::join("map_", map.function, "_", glsl_name(map.common));
}

}  // namespace hekla::kernels::fusion
