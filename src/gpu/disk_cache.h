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
  bool emulates_float64 = false;
};

inline constexpr size_t kDigestLength = 32;

// 128 bits, in hexadecimal.
std::string digest_of(std::string_view bytes);

enum class CacheKind : uint8_t { Kernel, Successors, Choice };

std::optional<std::string> load_cache_entry(CacheKind kind, const std::string& digest);
// To keep within the cache's limit, this may delete the entries that have been unused for longest.
void store_cache_entry(CacheKind kind, const std::string& digest, const std::string& body);

std::optional<CompiledKernel> load_cached_kernel(const std::string& digest);
void store_cached_kernel(const std::string& digest, const CompiledKernel& kernel);

}  // namespace hekla::gpu
