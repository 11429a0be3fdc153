#include "gpu/loader.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>

namespace hekla::gpu {
namespace {

namespace fs = std::filesystem;

// Whether `libraries` has these, in this order.
bool has_in_order(const std::vector<fs::path>& libraries, std::initializer_list<fs::path> wanted) {
  auto place = libraries.begin();
  return std::ranges::all_of(wanted, [&](const fs::path& each) {
    place = std::find(place, libraries.end(), each);
    return place != libraries.end();
  });
}

TEST(Loader, MacOSLooksInHomebrewAndTheSdkAndTakesALoaderBeforeMoltenVK) {
  EXPECT_TRUE(has_in_order(
      vulkan_libraries(System::MacOS, {.vulkan_sdk = "/sdk/macOS", .homebrew = "/brew"}),
      {"libvulkan.1.dylib", "/sdk/macOS/lib/libvulkan.1.dylib", "/brew/lib/libvulkan.1.dylib",
       "/opt/homebrew/lib/libvulkan.1.dylib", "/usr/local/lib/libvulkan.1.dylib",
       "libMoltenVK.dylib", "/sdk/macOS/lib/libMoltenVK.dylib",
       "/opt/homebrew/lib/libMoltenVK.dylib", "/usr/local/lib/libMoltenVK.dylib"}));
}

TEST(Loader, MacOSFindsTheSdksInTheHomeFolderNewestFirst) {
  const fs::path home =
      fs::temp_directory_path() / ("hekla-home-" + std::to_string(std::random_device()()));
  for (const char* name : {"1.4.99.0", "1.4.309.0", "1.3.296.0"}) {
    fs::create_directories(home / "VulkanSDK" / name);
  }
  const std::vector<fs::path> libraries = vulkan_libraries(System::MacOS, {.home = home});
  fs::remove_all(home);
  EXPECT_TRUE(has_in_order(libraries, {home / "VulkanSDK/1.4.309.0/macOS/lib/libvulkan.1.dylib",
                                       home / "VulkanSDK/1.4.99.0/macOS/lib/libvulkan.1.dylib",
                                       home / "VulkanSDK/1.3.296.0/macOS/lib/libvulkan.1.dylib",
                                       home / "VulkanSDK/1.4.309.0/macOS/lib/libMoltenVK.dylib"}));
}

TEST(Loader, OtherSystemsStartWithTheirOwnSearch) {
  using Paths = std::vector<fs::path>;
  EXPECT_EQ(vulkan_libraries(System::Linux, {.vulkan_sdk = "/sdk"}),
            (Paths{"libvulkan.so.1", "/sdk/lib/libvulkan.so.1"}));
  EXPECT_EQ(vulkan_libraries(System::Windows, {}), Paths{"vulkan-1.dll"});
}

TEST(Loader, ANamedLibraryIsTheOnlyOne) {
  EXPECT_EQ(vulkan_libraries(System::MacOS, {.vulkan_library = "/mine.dylib"}),
            std::vector<fs::path>{"/mine.dylib"});
}

}  // namespace
}  // namespace hekla::gpu
