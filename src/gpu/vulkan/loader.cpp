#include "gpu/vulkan/loader.h"

#include <algorithm>
#include <functional>
#include <set>
#include <sstream>
#include <utility>

#include "gpu/vulkan/adapter.h"
#include "gpu/vulkan/vulkan.h"

namespace hekla::gpu {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

// In order of name, and empty if `folder` cannot be read.
Paths entries_of(const fs::path& folder) {
  Paths entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

// The SDK's installer makes ~/VulkanSDK/1.4.309.0/macOS, and sets no variable. Newest first.
Paths installed_sdks(const fs::path& home) {
  std::vector<std::pair<std::vector<int>, fs::path>> found;
  for (const fs::path& entry : entries_of(home / "VulkanSDK")) {
    std::vector<int> version;
    std::istringstream name(to_utf8(entry.filename()));
    for (int part = 0; name >> part; name.ignore()) version.push_back(part);
    if (!version.empty()) found.emplace_back(version, entry / "macOS");
  }
  std::sort(found.begin(), found.end(), std::greater());
  Paths sdks;
  sdks.reserve(found.size());
  for (const auto& each : found) sdks.push_back(each.second);
  return sdks;
}

// The libraries' folder of the conda environment that holds `program`, if one does.
fs::path conda_folder(System system, const fs::path& program) {
  const bool is_windows = system == System::Windows;
  const fs::path prefix = is_windows ? program.parent_path() : program.parent_path().parent_path();
  std::error_code ignored;
  if (prefix.empty() || !fs::is_directory(prefix / "conda-meta", ignored)) return {};
  return prefix / (is_windows ? "Library/bin" : "lib");
}

// Those with the names that Mesa gives its drivers. No loader looks in a conda environment.
Paths mesa_drivers(System system, const fs::path& folder) {
  const bool is_windows = system == System::Windows;
  const char* extension = is_windows ? ".dll" : system == System::MacOS ? ".dylib" : ".so";
  Paths drivers = entries_of(folder);
  std::erase_if(drivers, [&](const fs::path& file) {
    return file.extension() != extension ||
           !to_utf8(file.filename()).starts_with(is_windows ? "vulkan_" : "libvulkan_");
  });
  return drivers;
}

// Empty stands for the system's own search. That of macOS covers none of the others.
Paths folders_to_search(System system, const Settings& settings, const fs::path& conda) {
  Paths folders{""};
  if (system == System::Windows) return folders;
  if (!settings.vulkan_sdk.empty()) folders.push_back(settings.vulkan_sdk / "lib");
  if (!conda.empty()) folders.push_back(conda);
  if (system == System::Linux) return folders;
  if (!settings.homebrew.empty()) folders.push_back(settings.homebrew / "lib");
  folders.insert(folders.end(), {"/opt/homebrew/lib", "/usr/local/lib"});
  if (!settings.home.empty()) {
    for (const fs::path& sdk : installed_sdks(settings.home)) folders.push_back(sdk / "lib");
  }
  return folders;
}

const char* loader_name(System system) {
  if (system == System::Windows) return "vulkan-1.dll";
  return system == System::MacOS ? "libvulkan.1.dylib" : "libvulkan.so.1";
}

// What a library offers, from worst to best.
enum class Offer : uint8_t { Nothing, NoDevice, UnusableDevice, Software, Gpu };

Offer offer_of(const Instance& instance) {
  if (instance.vkGetInstanceProcAddr == nullptr) return Offer::Nothing;
  Offer best = Offer::NoDevice;
  for (VkPhysicalDevice handle : instance.devices) {
    const Adapter adapter(instance, handle);
    const Offer usable = adapter.capabilities.is_software() ? Offer::Software : Offer::Gpu;
    best = std::max(best, adapter.missing.empty() ? usable : Offer::UnusableDevice);
  }
  return best;
}

}  // namespace

Paths vulkan_libraries(System system, const Settings& settings, const Installation& installation) {
  if (!settings.vulkan_library.empty()) return {settings.vulkan_library};
  const fs::path conda = conda_folder(system, installation.program);
  const Paths folders = folders_to_search(system, settings, conda);
  // A loader comes first, since it adds layers and joins several drivers.
  Paths libraries;
  for (const fs::path& folder : folders) libraries.push_back(folder / loader_name(system));
  if (settings.are_drivers_named) return libraries;

  if (system == System::MacOS) {
    constexpr const char* kMoltenVK = "libMoltenVK.dylib";
    const fs::path& hekla = installation.hekla;
    if (!hekla.empty()) libraries.push_back(hekla.parent_path() / kMoltenVK);
    for (const fs::path& folder : folders) libraries.push_back(folder / kMoltenVK);
  }
  if (!conda.empty()) std::ranges::copy(mesa_drivers(system, conda), std::back_inserter(libraries));
  return libraries;
}

std::unique_ptr<Instance> open_best_library(const Paths& libraries) {
  std::unique_ptr<Instance> best;
  Offer best_offer = Offer::Nothing;
  std::set<PFN_vkGetInstanceProcAddr> tried;
  for (const fs::path& library : libraries) {
    const PFN_vkGetInstanceProcAddr entry = load_vulkan(library);
    if (entry == nullptr && library == settings().vulkan_library) {
      reject_setting("HEKLA_VULKAN_LIBRARY", to_utf8(library),
                     "the path of a Vulkan loader, or of a driver such as MoltenVK");
    }
    if (!tried.insert(entry).second) continue;
    auto instance = std::make_unique<Instance>(entry);
    const Offer offer = offer_of(*instance);
    if (best && offer <= best_offer) continue;
    best = std::move(instance);
    best_offer = offer;
    if (offer == Offer::Gpu) break;
  }
  return best;
}

}  // namespace hekla::gpu
