// An entry is one file: a digest of its name and its body, and then that body. It appears by
// renaming, so processes can share the folder.
#include "gpu/compiler/disk_cache.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <random>

#include "gpu/support/error.h"
#include "gpu/support/platform.h"
#include "gpu/support/rounding.h"
#include "gpu/support/settings.h"

namespace hekla::gpu {
namespace {

namespace fs = std::filesystem;

constexpr std::array kFolders{"kernels", "successors", "choices", "devices"};  // By CacheKind.
// A file's time says to within this when it was last used, so that most loads write nothing. A
// draft that is this old has lost its writer.
constexpr std::chrono::hours kTimeStep{1};
// A process measures the cache before its first new entry, and again whenever it has added this
// share of the limit.
constexpr uint64_t kSharesOfLimit = 8;

fs::path folder_of(CacheKind kind) {
  return settings().cache_folder / kFolders[static_cast<size_t>(kind)];
}

bool is_old(fs::file_time_type time) { return time < fs::file_time_type::clock::now() - kTimeStep; }

uint64_t in_whole_blocks(uint64_t bytes) {
  constexpr uint64_t kBlock = 4096;
  return round_up(bytes, kBlock);
}

// The folder may be one that the user keeps other files in.
bool is_entry_or_draft(const std::string& name) {
  if (std::min(name.find_first_not_of("0123456789abcdef"), name.size()) != kDigestLength) {
    return false;
  }
  return name.size() == kDigestLength ||
         (name[kDigestLength] == '.' &&
          name.find_first_not_of("0123456789", kDigestLength + 1) == std::string::npos);
}

// Deletes the entries that have been unused for longest, until the rest take at most `room`.
void trim(uint64_t room) {
  struct File {
    fs::file_time_type used;
    uint64_t bytes;
    fs::path path;
  };
  std::vector<File> files;
  uint64_t total = 0;
  std::error_code ignored;
  for (const char* name : kFolders) {
    const fs::path folder = settings().cache_folder / name;
    if (!make_private(folder)) continue;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      if (!is_entry_or_draft(to_utf8(entry->path().filename()))) continue;
      std::error_code is_gone;
      const uint64_t bytes = in_whole_blocks(entry->file_size(is_gone));
      if (is_gone) continue;
      const fs::file_time_type used = entry->last_write_time(ignored);
      if (!entry->path().has_extension()) {
        files.push_back({used, bytes, entry->path()});
        total += bytes;
      } else if (is_old(used)) {
        fs::remove(entry->path(), ignored);
      }
    }
  }
  if (total <= room) return;
  std::ranges::sort(files, {}, &File::used);
  for (auto file = files.begin(); total > room; ++file) {
    fs::remove(file->path, ignored);
    total -= file->bytes;
  }
}

// False if the entry is too large for the cache.
bool make_room(uint64_t bytes) {
  static std::atomic<int64_t> allowance{0};
  const uint64_t limit = settings().cache_limit;
  if (bytes > limit) return false;
  const auto size = static_cast<int64_t>(bytes);
  if (allowance.fetch_sub(size) >= size) return true;
  const uint64_t wanted = std::max(bytes, limit / kSharesOfLimit);
  trim(limit - wanted);
  allowance = static_cast<int64_t>(wanted - bytes);
  return true;
}

}  // namespace

std::string digest_of(std::string_view bytes) {
  // FNV-1a with 128 bits of state, in two words. Its prime is 2^88 + 0x13b.
  constexpr uint64_t kFactor = 0x13b;
  uint64_t high = 0x6c62272e07bb0142;
  uint64_t low = 0x62b821756295c58d;
  for (const char byte : bytes) {
    low ^= static_cast<unsigned char>(byte);
    const uint64_t carry = ((low >> 32) * kFactor + ((low & 0xffffffff) * kFactor >> 32)) >> 32;
    high = high * kFactor + carry + (low << 24);
    low *= kFactor;
  }
  return join(std::hex, std::setfill('0'), std::setw(16), high, std::setw(16), low);
}

std::optional<std::string> load_cache_entry(CacheKind kind, const std::string& digest) {
  if (settings().cache_folder.empty() || !make_private(folder_of(kind))) return std::nullopt;
  const fs::path path = folder_of(kind) / digest;
  std::error_code error;
  const uint64_t bytes = fs::file_size(path, error);
  if (error || bytes < kDigestLength || bytes > settings().cache_limit) return std::nullopt;
  std::string entry(bytes, '\0');
  std::ifstream(path, std::ios::binary).read(entry.data(), std::ssize(entry));
  std::string body = entry.substr(kDigestLength);
  if (!entry.starts_with(digest_of(digest + body))) return std::nullopt;
  if (is_old(fs::last_write_time(path, error))) {
    fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  }
  return body;
}

void store_cache_entry(CacheKind kind, const std::string& digest, const std::string& body) {
  const fs::path& root = settings().cache_folder;
  if (root.empty()) return;
  std::error_code ignored;
  if (fs::create_directories(root, ignored)) make_private(root);
  fs::create_directory(folder_of(kind), ignored);
  if (!make_private(folder_of(kind))) return;

  const fs::path path = folder_of(kind) / digest;
  const uint64_t bytes = in_whole_blocks(kDigestLength + body.size());
  std::error_code is_new;
  const uint64_t replaced = in_whole_blocks(fs::file_size(path, is_new));
  if ((is_new || bytes > replaced) && !make_room(bytes)) return;

  const fs::path draft = fs::path(path).replace_extension(std::to_string(std::random_device()()));
  std::ofstream file(draft, std::ios::binary);
  fs::permissions(draft, fs::perms::owner_read | fs::perms::owner_write, ignored);
  file << digest_of(digest + body) << body;
  file.close();
  if (file) fs::rename(draft, path, ignored);
  fs::remove(draft, ignored);
}

namespace {

// A kernel's body is this, the SPIR-V, and the driver's pipeline cache.
struct KernelHeader {
  uint32_t words;
  uint32_t subgroup_size;
  uint32_t has_doubles;
};

}  // namespace

std::optional<CompiledKernel> load_cached_kernel(const std::string& digest) {
  const std::string body = load_cache_entry(CacheKind::Kernel, digest).value_or("");
  KernelHeader header{};
  if (body.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, body.data(), sizeof header);
  const size_t code_bytes = size_t{header.words} * 4;
  if (code_bytes == 0 || code_bytes > body.size() - sizeof header) return std::nullopt;
  CompiledKernel kernel{std::vector<uint32_t>(header.words),
                        body.substr(sizeof header + code_bytes), header.subgroup_size,
                        header.has_doubles != 0};
  std::memcpy(kernel.spirv.data(), body.data() + sizeof header, code_bytes);
  return kernel;
}

void store_cached_kernel(const std::string& digest, const CompiledKernel& kernel) {
  const KernelHeader header{static_cast<uint32_t>(kernel.spirv.size()), kernel.subgroup_size,
                            kernel.has_doubles};
  std::string body(reinterpret_cast<const char*>(&header), sizeof header);
  body.append(reinterpret_cast<const char*>(kernel.spirv.data()), kernel.spirv.size() * 4);
  store_cache_entry(CacheKind::Kernel, digest, body + kernel.driver_data);
}

}  // namespace hekla::gpu
