#include "gpu/loader.h"

#include <algorithm>
#include <functional>
#include <sstream>
#include <utility>

namespace hekla::gpu {
namespace {

namespace fs = std::filesystem;

// The SDK's installer makes ~/VulkanSDK/1.4.309.0/macOS, and sets no variable. Newest first.
std::vector<fs::path> installed_sdks(const fs::path& home) {
  std::vector<std::pair<std::vector<int>, fs::path>> found;
  std::error_code error;
  for (fs::directory_iterator entry(home / "VulkanSDK", error), end; !error && entry != end;
       entry.increment(error)) {
    std::vector<int> version;
    std::istringstream name(entry->path().filename().string());
    for (int part = 0; name >> part; name.ignore()) version.push_back(part);
    if (!version.empty()) found.emplace_back(version, entry->path() / "macOS");
  }
  std::sort(found.begin(), found.end(), std::greater());
  std::vector<fs::path> sdks;
  sdks.reserve(found.size());
  for (const auto& each : found) sdks.push_back(each.second);
  return sdks;
}

// macOS searches none of these folders by itself. A loader comes first, since it adds layers and
// other drivers; MoltenVK serves without one.
std::vector<fs::path> macos_libraries(const Settings& settings) {
  std::vector<fs::path> folders{""};
  if (!settings.vulkan_sdk.empty()) folders.push_back(settings.vulkan_sdk / "lib");
  if (!settings.homebrew.empty()) folders.push_back(settings.homebrew / "lib");
  folders.insert(folders.end(), {"/opt/homebrew/lib", "/usr/local/lib"});
  if (!settings.home.empty()) {
    for (const fs::path& sdk : installed_sdks(settings.home)) folders.push_back(sdk / "lib");
  }
  std::vector<fs::path> libraries;
  for (const char* name : {"libvulkan.1.dylib", "libMoltenVK.dylib"}) {
    for (const fs::path& folder : folders) libraries.push_back(folder / name);
  }
  return libraries;
}

}  // namespace

std::vector<fs::path> vulkan_libraries(System system, const Settings& settings) {
  if (!settings.vulkan_library.empty()) return {settings.vulkan_library};
  if (system == System::MacOS) return macos_libraries(settings);
  if (system == System::Windows) return {"vulkan-1.dll"};
  std::vector<fs::path> libraries{"libvulkan.so.1"};
  if (!settings.vulkan_sdk.empty()) libraries.push_back(settings.vulkan_sdk / "lib/libvulkan.so.1");
  return libraries;
}

}  // namespace hekla::gpu
