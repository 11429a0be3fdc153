// The disk cache in every state. The child checks its results, and prints how many kernels it had
// to compile.
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <future>

#include "faults/fixture.h"

namespace hekla::gpu {
namespace {

namespace fs = std::filesystem;

constexpr uid_t kNobody = 65534;
constexpr fs::perms kOthers = fs::perms::group_all | fs::perms::others_all;

class Cache : public testing::Test {
 protected:
  [[nodiscard]] std::string run(const std::string& arguments,
                                const std::string& variables = "") const {
    return run_child(join("HEKLA_CACHE_DIR=", root, " ", variables), arguments);
  }

  [[nodiscard]] std::vector<fs::path> files(const char* kind = "") const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(root / kind)) {
      if (entry.is_regular_file()) found.push_back(entry);
    }
    std::ranges::sort(found);
    return found;
  }

  [[nodiscard]] uint64_t size() const {
    uint64_t bytes = 0;
    for (const fs::path& file : files()) bytes += fs::file_size(file);
    return bytes;
  }

  static void age(const fs::path& file) {
    fs::last_write_time(file, fs::file_time_type::clock::now() - std::chrono::hours(48));
  }

  const fs::path root = scratch_folder() / "cache";
};

TEST_F(Cache, DamagedEntriesAreCompiledAgainAndReplaced) {
  EXPECT_EQ(run("8"), "8");
  const std::vector<fs::path> entries = files("kernels");
  ASSERT_EQ(entries.size(), 8);
  const auto flip = [](const fs::path& path, uint64_t offset) {
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    const int byte = file.seekg(static_cast<int64_t>(offset)).get();
    file.seekp(static_cast<int64_t>(offset)).put(static_cast<char>(byte ^ 1));
  };
  fs::resize_file(entries[0], 0);
  fs::resize_file(entries[1], fs::file_size(entries[1]) - 1);
  fs::resize_file(entries[2], fs::file_size(entries[2]) + 1);
  flip(entries[3], 0);
  flip(entries[4], fs::file_size(entries[4]) / 2);
  flip(entries[5], fs::file_size(entries[5]) - 1);
  // A sound entry under another kernel's name.
  fs::copy_file(entries[7], entries[6], fs::copy_options::overwrite_existing);
  for (const fs::path& file : files("successors")) flip(file, fs::file_size(file) - 1);
  EXPECT_EQ(run("8"), "7");
  EXPECT_EQ(run("8"), "0");
}

TEST_F(Cache, FoldersAndFilesInEachOthersPlacesOnlyCostTime) {
  EXPECT_EQ(run("1"), "1");
  const fs::path entry = files("kernels").at(0);
  fs::remove(entry);
  fs::create_directories(entry / "inner");
  EXPECT_EQ(run("1"), "1");
  EXPECT_TRUE(files("kernels").empty());
  fs::remove_all(root);
  std::ofstream(root) << "a file";
  EXPECT_EQ(run("1"), "1");
}

TEST_F(Cache, AReadOnlyOneIsReadAndLeftAlone) {
  EXPECT_EQ(run("2"), "2");
  const std::vector<fs::path> before = files();
  // Permissions do not bind the administrator, so the child becomes another user.
  const auto set_write = [&](fs::perm_options change) {
    for (const auto& entry : fs::recursive_directory_iterator(root.parent_path())) {
      ASSERT_TRUE(geteuid() != 0 || chown(entry.path().c_str(), kNobody, kNobody) == 0);
      fs::permissions(entry, fs::perms::owner_write, change);
    }
  };
  set_write(fs::perm_options::remove);
  EXPECT_EQ(run("3 unprivileged"), "1");
  EXPECT_EQ(files(), before);
  set_write(fs::perm_options::add);
}

TEST_F(Cache, AFullDiskLeavesNoPartialFile) {
  EXPECT_EQ(run("2 full-disk", "MESA_SHADER_CACHE_DISABLE=true __GL_SHADER_DISK_CACHE=0"), "2");
  EXPECT_TRUE(files("kernels").empty());
  EXPECT_EQ(run("2"), "2");
}

TEST_F(Cache, AnotherDriversEntriesAreNeitherUsedNorReplaced) {
  EXPECT_EQ(run("2 other-driver"), "2");
  EXPECT_EQ(run("2"), "2");
  EXPECT_EQ(run("2 other-driver"), "0");
}

TEST_F(Cache, AnEntryThatTheDriverRefusesIsCompiledAgain) {
  EXPECT_EQ(run("1"), "1");
  EXPECT_EQ(run("1 refusing-driver"), "1");
}

TEST_F(Cache, EightProcessesShareOneEvenWhileEachEvictsTheOthersEntries) {
  for (const char* variables : {"HEKLA_CACHE_LIMIT=32K", ""}) {
    std::vector<std::future<std::string>> children(8);
    for (auto& child : children) {
      child = std::async(std::launch::async, [&] { return run("6", variables); });
    }
    for (auto& child : children) EXPECT_NE(child.get(), "");
  }
  EXPECT_EQ(files("kernels").size(), 6);
  EXPECT_EQ(run("6"), "0");
}

TEST_F(Cache, TheLimitEvictsWhatWasUnusedForLongestAndNoStrangersFile) {
  EXPECT_EQ(run("8"), "8");
  const uint64_t entry_bytes = (fs::file_size(files("kernels").at(0)) + 4095) / 4096 * 4096;
  const std::string digest(32, 'a');
  const fs::path abandoned = root / "kernels" / (digest + ".123");
  const std::array strangers{root / digest, root / "kernels" / "notes.txt",
                             root / "kernels" / (digest + ".txt")};
  for (const fs::path& file : {abandoned, strangers[0], strangers[1], strangers[2]}) {
    std::ofstream(file) << "text";
  }
  std::ranges::for_each(files(), age);
  EXPECT_EQ(run("2"), "0");

  const uint64_t limit = 6 * entry_bytes + 4 * 4096;
  const std::string variables = join("HEKLA_CACHE_LIMIT=", limit);
  EXPECT_EQ(run("2 other-driver", variables), "2");
  EXPECT_LT(files("kernels").size(), 10 + 2);
  EXPECT_EQ(run("2", variables), "0");
  EXPECT_NE(run("20", variables), "");
  EXPECT_LE(size(), limit);
  EXPECT_FALSE(fs::exists(abandoned));
  for (const fs::path& file : strangers) EXPECT_TRUE(fs::exists(file)) << file;
}

TEST_F(Cache, IsPrivateWhateverTheUmask) {
  EXPECT_EQ(run_child(join("umask 0; HEKLA_CACHE_DIR=", root), "2"), "2");
  for (const auto& entry : fs::recursive_directory_iterator(root.parent_path())) {
    EXPECT_EQ(entry.status().permissions() & kOthers, fs::perms::none) << entry.path();
  }
  fs::permissions(root / "kernels", fs::perms::all);
  EXPECT_EQ(run("2"), "0");
  EXPECT_EQ(fs::status(root / "kernels").permissions(), fs::perms::owner_all);
}

TEST_F(Cache, AnotherUsersKernelsAreNotRun) {
  if (geteuid() != 0) GTEST_SKIP() << "Only the administrator can give a folder away";
  EXPECT_EQ(run("1"), "1");
  ASSERT_EQ(chown((root / "kernels").c_str(), kNobody, kNobody), 0);
  EXPECT_EQ(run("2"), "2");
  EXPECT_EQ(files("kernels").size(), 1);
}

// The child prints the dispatches of a kernel with float arithmetic, one that copies a double and
// one that multiplies doubles.
TEST_F(Cache, KeepsWhichKernelsComputeWithDoublesAndSoAreSplitSooner) {
  EXPECT_EQ(run("0 doubles", "HEKLA_DISABLE=float64"), "1 1 4 3");
  EXPECT_EQ(run("0 doubles", "HEKLA_DISABLE=float64"), "1 1 4 0");
}

}  // namespace
}  // namespace hekla::gpu
