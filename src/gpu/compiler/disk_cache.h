// What is kept on disk between runs. A missing, damaged or unwritable cache only costs time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hekla::gpu {

struct CompiledKernel {
  std::vector<uint32_t> spirv;
  std::string driver_data;
  uint32_t subgroup_size = 0;
  bool has_doubles = false;
  bool is_portable = false;  // The driver has refused the kernel as it was meant. Never stored.
};

inline constexpr size_t kDigestLength = 32;

// 128 bits, in hexadecimal.
std::string digest_of(std::string_view bytes);

enum class CacheKind : uint8_t { Kernel, Successors, Choice, Findings };

std::optional<std::string> load_cache_entry(CacheKind kind, const std::string& digest);
// To keep within the cache's limit, this may delete the entries that have been unused for longest.
void store_cache_entry(CacheKind kind, const std::string& digest, const std::string& body);

std::optional<CompiledKernel> load_cached_kernel(const std::string& digest);
void store_cached_kernel(const std::string& digest, const CompiledKernel& kernel);

}  // namespace hekla::gpu
