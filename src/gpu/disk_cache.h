// Compiled kernels on disk. A missing, damaged or unwritable cache only costs time.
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
};

// 128 bits, in hexadecimal.
std::string digest_of(std::string_view bytes);

std::optional<CompiledKernel> load_cached_kernel(const std::string& digest);
void store_cached_kernel(const std::string& digest, const CompiledKernel& kernel);

}  // namespace hekla::gpu
