#include "gpu/compiler/sources.h"

#include <bit>
#include <fstream>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "gpu/compiler/disk_cache.h"
#include "gpu/support/error.h"
#include "gpu/support/platform.h"
#include "gpu/support/settings.h"

namespace hekla::gpu {
namespace {

struct AddedSources {
  std::mutex mutex;
  std::map<std::string, std::string> by_path;
};

// Never destroyed, since variants point at the paths.
AddedSources& added_sources() {
  static AddedSources& instance = *std::make_unique<AddedSources>().release();
  return instance;
}

class Assembler {
 public:
  explicit Assembler(const Variant& variant) : variant_(variant) {}

  void define(const std::string& name, const std::string& value) {
    text += "#define " + name + " " + value + "\n";
  }

  void include(const std::string& path, bool again = false) {
    if (!included_.insert(path).second && !again && !path.ends_with("_template.glsl")) return;
    constexpr std::string_view kDirective = "#include ";
    const auto mark = [&](int line) { text += join("#line ", line, " \"", path, "\"\n"); };
    mark(1);
    std::istringstream lines(read_source(path));
    int number = 0;
    for (std::string line; std::getline(lines, line);) {
      ++number;
      if (line.starts_with(kDirective)) {
        const std::string target = target_of(line.substr(kDirective.size()));
        if (!target.empty()) include(target, line.ends_with(" again"));
        mark(number + 1);
      } else {
        text.append(line).push_back('\n');
      }
    }
  }

  std::string text = "#version 460\n#extension GL_GOOGLE_cpp_style_line_directive : require\n";

 private:
  [[nodiscard]] std::string target_of(const std::string& operand) const {
    if (operand.starts_with('"')) return operand.substr(1, operand.find('"', 1) - 1);
    const std::string name = operand.substr(0, operand.find(' '));
    for (const Definition& each : variant_.definitions) {
      if (each.macro() == name) return each.value();
    }
    return {};
  }

  const Variant& variant_;
  std::set<std::string> included_;
};

}  // namespace

std::string read_source(const std::string& path) {
  {
    const std::scoped_lock lock(added_sources().mutex);
    const auto found = added_sources().by_path.find(path);
    if (found != added_sources().by_path.end()) return found->second;
  }
  if (const auto& folder = settings().kernel_folder; !folder.empty()) {
    std::ifstream file(folder / path);
    if (!file) {
      raise(ErrorKind::Value, "HEKLA_KERNEL_DIR has the bad value '", to_utf8(folder),
            "': it holds no ", path, ". Use the src folder of a checkout.");
    }
    return {std::istreambuf_iterator<char>(file), {}};
  }
  for (const SourceFile& file : embedded_sources()) {
    if (file.path == path) return std::string(file.text);
  }
  raise(ErrorKind::Runtime, "Hekla has no kernel source called ", path, ".");
}

const char* find_source(const std::string& text) {
  const std::scoped_lock lock(added_sources().mutex);
  const auto found = added_sources().by_path.find("shader_" + digest_of(text));
  return found != added_sources().by_path.end() ? found->first.c_str() : nullptr;
}

const char* add_source(const std::string& text) {
  const std::scoped_lock lock(added_sources().mutex);
  return added_sources()
      .by_path.try_emplace("shader_" + digest_of(text), text)
      .first->first.c_str();
}

std::string assemble_source(const Variant& variant, bool is_portable) {
  const Capabilities& device = *variant.device;
  Assembler assembler(variant);
  for (const auto& [name, value] : std::initializer_list<std::pair<const char*, int>>{
           {"WORKGROUP_SIZE", variant.workgroup_size},
           {"SUBGROUP_SIZE", device.subgroup_size},
           {"SUBGROUP_BITS", std::countr_zero(static_cast<unsigned>(device.subgroup_size))},
           {"HAS_FLOAT64", device.float64},
           {"HAS_FLOAT16", device.float16},
           {"HAS_FLOAT32_ATOMIC_ADD", device.float32_atomic_add},
           {"HAS_INT64_ATOMICS", device.int64_atomics},
           {"HAS_INTEGER_DOTS", device.integer_dots},
           {"HAS_HALF_DOTS", device.half_dots},
           {"HAS_FUSED_MULTIPLY_ADD", device.fused_multiply_add},
           {"HAS_SUBGROUP_ARITHMETIC", device.subgroup_arithmetic},
           {"HALF_ROUNDING", static_cast<int>(device.half_rounding)},
           {"ROUNDS_DIVISION", device.rounds_division},
           {"IS_PORTABLE_VARIANT", is_portable},
           {"IS_SOFTWARE", device.is_software()},
           {"TRUNCATES_LOOPS", device.truncates_loops}}) {
    assembler.define(name, std::to_string(value));
  }
  for (const Definition& each : variant.definitions) assembler.define(each.macro(), each.value());
  assembler.include("gpu/compiler/prelude.glsl");
  assembler.include(variant.source);
  assembler.include("gpu/compiler/entry_point.glsl");
  return std::move(assembler.text);
}

}  // namespace hekla::gpu
