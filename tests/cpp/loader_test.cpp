#include "gpu/vulkan/loader.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <string>

namespace hekla::gpu {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

// A folder with these empty files, for the length of a test.
struct Tree {
  Tree(std::initializer_list<const char*> files) {
    for (const char* file : files) {
      fs::create_directories((root / file).parent_path());
      std::ofstream(root / file).close();
    }
  }
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  ~Tree() { fs::remove_all(root); }

  fs::path root = fs::temp_directory_path() / ("hekla-" + std::to_string(std::random_device()()));
};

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
  const Tree tree{"VulkanSDK/1.4.99.0/a", "VulkanSDK/1.4.309.0/a", "VulkanSDK/1.3.296.0/a"};
  const fs::path& home = tree.root;
  const Paths libraries = vulkan_libraries(System::MacOS, {.home = home});
  EXPECT_TRUE(has_in_order(libraries, {home / "VulkanSDK/1.4.309.0/macOS/lib/libvulkan.1.dylib",
                                       home / "VulkanSDK/1.4.99.0/macOS/lib/libvulkan.1.dylib",
                                       home / "VulkanSDK/1.3.296.0/macOS/lib/libvulkan.1.dylib",
                                       home / "VulkanSDK/1.4.309.0/macOS/lib/libMoltenVK.dylib"}));
}

TEST(Loader, AWheelsMoltenVKComesAfterTheLoadersAndBeforeAnyOther) {
  EXPECT_TRUE(has_in_order(
      vulkan_libraries(System::MacOS, {}, {.hekla = "/site/lib/libhekla.dylib"}),
      {"/usr/local/lib/libvulkan.1.dylib", "/site/lib/libMoltenVK.dylib", "libMoltenVK.dylib"}));
}

TEST(Loader, OtherSystemsStartWithTheirOwnSearch) {
  EXPECT_EQ(vulkan_libraries(System::Linux, {.vulkan_sdk = "/sdk"}, {}),
            (Paths{"libvulkan.so.1", "/sdk/lib/libvulkan.so.1"}));
  EXPECT_EQ(vulkan_libraries(System::Windows, {}, {}), Paths{"vulkan-1.dll"});
}

TEST(Loader, TheDriversOfPythonsCondaEnvironmentComeLastUnlessTheUserNamesOthers) {
  const Tree tree{"conda-meta/history", "lib/libvulkan_lvp.so", "lib/libvulkan_lvp.dylib",
                  "lib/libz.so",        "Library/bin/z.dll",    "Library/bin/vulkan_lvp.dll"};
  const fs::path lib = tree.root / "lib";
  const Installation python{.program = tree.root / "bin/python"};
  EXPECT_EQ(vulkan_libraries(System::Linux, {}, python),
            (Paths{"libvulkan.so.1", lib / "libvulkan.so.1", lib / "libvulkan_lvp.so"}));
  EXPECT_TRUE(has_in_order(
      vulkan_libraries(System::MacOS, {}, python),
      {lib / "libvulkan.1.dylib", lib / "libMoltenVK.dylib", lib / "libvulkan_lvp.dylib"}));
  EXPECT_EQ(vulkan_libraries(System::Windows, {}, {.program = tree.root / "python.exe"}),
            (Paths{"vulkan-1.dll", tree.root / "Library/bin/vulkan_lvp.dll"}));
  EXPECT_EQ(vulkan_libraries(System::Linux, {.are_drivers_named = true}, python),
            (Paths{"libvulkan.so.1", lib / "libvulkan.so.1"}));

  fs::remove_all(tree.root / "conda-meta");
  EXPECT_EQ(vulkan_libraries(System::Linux, {}, python), Paths{"libvulkan.so.1"});
}

TEST(Loader, KnowsWhereItsCodeIs) {
  // The tests hold the library's code.
  EXPECT_EQ(this_program().stem(), "hekla_tests");
  EXPECT_EQ(this_library().stem(), "hekla_tests");
}

TEST(Loader, ANamedLibraryIsTheOnlyOne) {
  EXPECT_EQ(vulkan_libraries(System::MacOS, {.vulkan_library = "/mine.dylib"}),
            std::vector<fs::path>{"/mine.dylib"});
}

}  // namespace
}  // namespace hekla::gpu
