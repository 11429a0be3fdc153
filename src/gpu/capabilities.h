// What a device can do. Kernels choose by these fields, never by vendor.
#pragma once

#include <cstdint>
#include <string>

namespace hekla::gpu {

// Every device that Hekla accepts runs workgroups of this size.
inline constexpr int kDefaultWorkgroupSize = 256;

enum class DeviceKind : uint8_t { Discrete, Integrated, Other, Software };

// A subgroup's cooperative matrix product, with float32 accumulation. All zero when there is none.
struct MatrixShape {
  int rows = 0;
  int columns = 0;
  int depth = 0;

  explicit operator bool() const { return rows != 0; }
};

struct Capabilities {
  std::string name;
  std::string driver;
  std::string vulkan_version;
  DeviceKind kind = DeviceKind::Other;

  uint64_t total_memory = 0;
  uint64_t largest_allocation = 0;
  int core_count = 0;  // Multiprocessors or compute units; a guess where the driver is silent.
  int subgroup_size = 0;
  int shared_memory = 0;
  int max_workgroup_size = 0;
  uint32_t max_groups = 0;
  double timestamp_nanoseconds = 0;  // Zero without timestamps.

  bool float64 = false;  // In hardware. Kernels may use doubles without it, at a cost in speed.
  bool float16 = false;
  bool float32_atomic_add = false;
  bool int64_atomics = false;
  MatrixShape float16_matrix;
  MatrixShape bfloat16_matrix;
  bool matrix_elements = true;  // Otherwise matrices can only be loaded, multiplied and stored.

  bool float32_subnormals = false;  // Otherwise arithmetic flushes them to zero.

  // The driver silently ends an invocation's loops after 65,535 iterations in all.
  bool truncates_loops = false;

  bool fused_multiply_add = false;  // Otherwise float32's `fma` may round its product.

  [[nodiscard]] bool is_software() const { return kind == DeviceKind::Software; }
};

}  // namespace hekla::gpu
