// An entry is one file: a digest of its name and its body, and then that body. It appears by
// renaming, so processes can share the folder.
#include "gpu/disk_cache.h"

#include <cstring>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <random>

#include "gpu/error.h"
#include "gpu/settings.h"

namespace hekla::gpu {
namespace {

constexpr const char* kKernels = "kernels";

}  // namespace

std::string digest_of(std::string_view bytes) {
  // FNV-1a with 128 bits of state. Its prime is 2^88 + 0x13b.
  __extension__ using Wide = unsigned __int128;
  Wide state = (Wide{0x6c62272e07bb0142} << 64) | 0x62b821756295c58d;
  for (const char byte : bytes) {
    state ^= static_cast<unsigned char>(byte);
    state = (state << 88) + state * 0x13b;
  }
  return join(std::hex, std::setfill('0'), std::setw(16), static_cast<uint64_t>(state >> 64),
              std::setw(16), static_cast<uint64_t>(state));
}

std::optional<std::string> load_cache_entry(const char* kind, const std::string& digest) {
  if (settings().cache_folder.empty()) return std::nullopt;
  std::ostringstream contents;
  contents << std::ifstream(settings().cache_folder / kind / digest, std::ios::binary).rdbuf();
  const std::string entry = contents.str();
  if (entry.size() < kDigestLength) return std::nullopt;
  std::string body = entry.substr(kDigestLength);
  if (!entry.starts_with(digest_of(digest + body))) return std::nullopt;
  return body;
}

void store_cache_entry(const char* kind, const std::string& digest, const std::string& body) {
  namespace fs = std::filesystem;
  if (settings().cache_folder.empty()) return;
  const fs::path path = settings().cache_folder / kind / digest;
  std::error_code ignored;
  if (fs::create_directories(path.parent_path(), ignored)) {
    fs::permissions(path.parent_path(), fs::perms::owner_all, ignored);
  }
  const fs::path draft = path.string() + "." + std::to_string(std::random_device()());
  std::ofstream file(draft, std::ios::binary);
  file << digest_of(digest + body) << body;
  file.close();
  if (file) fs::rename(draft, path, ignored);
  fs::remove(draft, ignored);
}

// A kernel's body is the SPIR-V's length in words, the SPIR-V, and the driver's pipeline cache.
std::optional<CompiledKernel> load_cached_kernel(const std::string& digest) {
  const std::string body = load_cache_entry(kKernels, digest).value_or("");
  uint64_t words = 0;
  if (body.size() < sizeof words) return std::nullopt;
  std::memcpy(&words, body.data(), sizeof words);
  if (words > (body.size() - sizeof words) / 4) return std::nullopt;
  CompiledKernel kernel{std::vector<uint32_t>(words), body.substr(sizeof words + words * 4)};
  std::memcpy(kernel.spirv.data(), body.data() + sizeof words, words * 4);
  return kernel;
}

void store_cached_kernel(const std::string& digest, const CompiledKernel& kernel) {
  const uint64_t words = kernel.spirv.size();
  std::string body(reinterpret_cast<const char*>(&words), sizeof words);
  body.append(reinterpret_cast<const char*>(kernel.spirv.data()), words * 4);
  store_cache_entry(kKernels, digest, body + kernel.driver_data);
}

}  // namespace hekla::gpu
