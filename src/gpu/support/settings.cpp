#include "gpu/support/settings.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <locale>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include "gpu/support/error.h"
#include "gpu/support/platform.h"

namespace hekla::gpu {
namespace {

// Tens of thousands of kernels.
constexpr uint64_t kDefaultCacheLimit = uint64_t{1} << 30;

std::string trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1));
}

std::string lowered(std::string text) {
  for (char& letter : text) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return text;
}

std::string variable(const char* name) { return trimmed(environment_variable(name).value_or("")); }
std::filesystem::path read_path(const char* name) { return path_from_utf8(variable(name)); }

std::vector<std::string> items_of(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) {
    if (!trimmed(item).empty()) items.push_back(trimmed(item));
  }
  return items;
}

template <class T>
using Choices = std::initializer_list<std::pair<std::string_view, T>>;

template <class T>
T choose(const char* name, const std::string& value, Choices<T> choices) {
  std::string listing;
  for (const auto& [word, meaning] : choices) {
    if (word == lowered(value)) return meaning;
    listing += join(listing.empty() ? "one of " : ", ", word);
  }
  reject_setting(name, value, listing);
}

template <class T>
T read_choice(const char* name, T unset, Choices<T> choices) {
  const std::string value = variable(name);
  return value.empty() ? unset : choose(name, value, choices);
}

bool read_switch(const char* name) { return read_choice(name, false, {{"0", false}, {"1", true}}); }

std::optional<std::vector<int>> read_visible_devices() {
  constexpr const char* kName = "HEKLA_VISIBLE_DEVICES";
  if (!environment_variable(kName)) return std::nullopt;
  std::vector<int> indices;
  for (const std::string& item : items_of(variable(kName))) {
    int index = -1;
    const char* end = item.data() + item.size();
    if (std::from_chars(item.data(), end, index).ptr != end || index < 0) {
      reject_setting(kName, item, "device numbers separated by commas, such as 0 or 1,0");
    }
    indices.push_back(index);
  }
  return indices;
}

std::optional<uint64_t> read_size(const char* name) {
  const std::string value = variable(name);
  if (value.empty()) return std::nullopt;
  const size_t digits = std::min(value.find_first_not_of("0123456789."), value.size());
  std::istringstream number(value.substr(0, digits));
  number.imbue(std::locale::classic());
  double amount = 0;
  const bool is_number = static_cast<bool>(number >> amount) && number.eof();

  const std::string unit = lowered(trimmed(value.substr(digits)));
  double scale = unit.empty() || unit == "b" ? 1 : 0;
  double power = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    power *= 1024;
    if (unit == prefix || unit == prefix + "b" || unit == prefix + "ib") scale = power;
  }
  const double bytes = amount * scale;
  if (!is_number || bytes < 1 || bytes > 1e18) {
    reject_setting(name, value,
                   "a positive size in bytes or with K, M, G or T, such as 512M or 8G");
  }
  return static_cast<uint64_t>(bytes);
}

std::optional<Rates> read_rates() {
  constexpr const char* kName = "HEKLA_RATES";
  const std::string value = variable(kName);
  if (value.empty()) return std::nullopt;
  std::istringstream numbers(value);
  numbers.imbue(std::locale::classic());
  double operations = 0;
  double bytes = 0;
  char comma = 0;
  if (!(numbers >> operations >> comma >> bytes) || !numbers.eof() || comma != ',' ||
      std::min(operations, bytes) < 1e-3) {
    reject_setting(kName, value, "GFLOP/s and GB/s separated by a comma, such as 100,20");
  }
  return Rates{bytes * 1e9, operations * 1e9, operations * 1e9, operations * 1e9 / 16};
}

Disabled read_disabled() {
  constexpr const char* kName = "HEKLA_DISABLE";
  Disabled disabled;
  for (const std::string& item : items_of(variable(kName))) {
    *choose<bool*>(kName, item,
                   {{"float64", &disabled.float64},
                    {"float16", &disabled.float16},
                    {"float_atomics", &disabled.float_atomics},
                    {"fma", &disabled.fma},
                    {"matrix", &disabled.matrix},
                    {"matrix_elements", &disabled.matrix_elements},
                    {"half_pairs", &disabled.half_pairs},
                    {"subgroup_arithmetic", &disabled.subgroup_arithmetic},
                    {"fusion", &disabled.fusion},
                    {"barrier_elision", &disabled.barrier_elision},
                    {"index32", &disabled.index32},
                    {"long_dispatches", &disabled.long_dispatches},
                    {"background", &disabled.background},
                    {"unified_memory", &disabled.unified_memory}}) = true;
  }
  return disabled;
}

std::filesystem::path read_cache_folder() {
  const auto below = [](const char* name, const char* rest) {
    const std::filesystem::path root = read_path(name);
    return root.empty() ? root : root / rest;
  };
  if (auto chosen = read_path("HEKLA_CACHE_DIR"); !chosen.empty()) return chosen;
  if (this_system() == System::Windows) return below("LOCALAPPDATA", "hekla");
  if (this_system() == System::MacOS) return below("HOME", "Library/Caches/hekla");
  const std::filesystem::path standard = below("XDG_CACHE_HOME", "hekla");
  return standard.empty() ? below("HOME", ".cache/hekla") : standard;
}

bool read_are_drivers_named() {
  return std::ranges::any_of(std::array{"VK_DRIVER_FILES", "VK_ICD_FILENAMES",
                                        "VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE"},
                             [](const char* name) { return !variable(name).empty(); });
}

Settings read_settings() {
  return {
      .visible_devices = read_visible_devices(),
      .granted_devices = items_of(lowered(variable("HEKLA_POSE_DEVICES"))),
      .fallback = read_choice("HEKLA_FALLBACK", FallbackPolicy::Warn,
                              {{"warn", FallbackPolicy::Warn},
                               {"error", FallbackPolicy::Error},
                               {"allow", FallbackPolicy::Allow}}),
      .memory_limit = read_size("HEKLA_MEMORY_LIMIT"),
      .disabled = read_disabled(),
      .emulation = read_choice(
          "HEKLA_EMULATE", Emulation::None,
          {{"apple", Emulation::Apple}, {"amd", Emulation::Amd}, {"intel", Emulation::Intel}}),
      .rates = read_rates(),
      .synchronous = read_switch("HEKLA_SYNC"),
      .labels = read_switch("HEKLA_LABELS"),
      .software_matrix = read_switch("HEKLA_SOFTWARE_MATRIX"),
      .gpu_tiles = read_switch("HEKLA_GPU_TILES"),
      .cache_folder = read_cache_folder(),
      .kernel_folder = read_path("HEKLA_KERNEL_DIR"),
      .cache_limit = read_size("HEKLA_CACHE_LIMIT").value_or(kDefaultCacheLimit),
      .vulkan_library = read_path("HEKLA_VULKAN_LIBRARY"),
      .vulkan_sdk = read_path("VULKAN_SDK"),
      .homebrew = read_path("HOMEBREW_PREFIX"),
      .home = read_path("HOME"),
      .are_drivers_named = read_are_drivers_named(),
  };
}

}  // namespace

void reject_setting(const char* name, const std::string& value, const std::string& expected) {
  raise(ErrorKind::Value, name, " has the bad value '", value, "'. Use ", expected, ".");
}

const Settings& settings() {
  // Never destroyed: other threads may launch kernels while the process exits.
  static const Settings& instance = *std::make_unique<Settings>(read_settings()).release();
  return instance;
}

}  // namespace hekla::gpu
