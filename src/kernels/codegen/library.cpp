#include "kernels/codegen/library.h"

#include <map>
#include <set>
#include <sstream>

#include "gpu/compiler/sources.h"
#include "gpu/support/error.h"

namespace hekla::kernels::codegen {
namespace {

constexpr std::string_view kOpening = "kernels/elementwise/functions/floating.glsl";

// The functions that a file defines. Each definition begins a line with its type.
void add_names(std::string_view file, std::set<std::string>& names) {
  std::istringstream lines(gpu::read_source(std::string(file)));
  for (std::string line; std::getline(lines, line);) {
    const size_t space = line.find(' ');
    const size_t opening = line.find('(');
    if (!line.empty() && std::isalpha(line[0]) != 0 && space < opening &&
        opening != std::string::npos && line.find(' ', space + 1) > opening) {
      names.insert(line.substr(space + 1, opening - space - 1));
    }
  }
}

}  // namespace

DType library_dtype(const Graph& graph) {
  for (const Value* value : graph.needed()) {
    if (value->op == Op::Library && value->type == Type::Double) return DType::Float64;
  }
  DType widest = DType::Bool;
  for (const Effect& effect : graph.effects) {
    if (effect.writes()) widest = std::max(widest, effect.dtype);
  }
  return is_floating(widest) && size_of(widest) == 2 ? DType::Float16 : DType::Float32;
}

// GLSL has no templates, so a file is included again for each dtype, with its functions renamed.
std::string define_functions(const Graph& graph) {
  std::map<DType, std::set<std::string_view>> files;
  const DType usual = library_dtype(graph);
  for (const Value* value : graph.needed()) {
    if (value->op == Op::Library) files[value->dtype.value_or(usual)].insert(value->file);
  }

  // It is included once, and must not land where a dtype turns it off.
  std::string text = files.empty() ? "" : "#include \"kernels/glsl/maths.glsl\"\n";
  for (const auto& [common, own] : files) {
    std::set<std::string> names;
    add_names(kOpening, names);
    for (const std::string_view file : own) add_names(file, names);
    const char* dtype = glsl_name(common);
    text += gpu::join("#undef COMMON\n#undef Value\n#define COMMON ", dtype,
                      "\n#define Value VALUE_TYPE(COMMON)\n");
    for (const std::string& name : names)
      text += gpu::join("#define ", name, " ", name, "_", dtype, graph.suffix, "\n");
    text += gpu::join("#include \"", kOpening, "\" again\n");
    for (const std::string_view file : own) text += gpu::join("#include \"", file, "\" again\n");
    for (const std::string& name : names) text += gpu::join("#undef ", name, "\n");
  }
  return text;
}

std::string function_name(const Graph& graph, std::string_view function, DType dtype) {
  return gpu::join("map_", function, "_", glsl_name(dtype), graph.suffix);
}

}  // namespace hekla::kernels::codegen
