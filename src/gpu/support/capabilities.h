// What a device can do. Kernels choose by these fields, never by vendor.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hekla::gpu {

// Every device that Hekla accepts runs workgroups of this size.
inline constexpr int kDefaultWorkgroupSize = 256;

enum class DeviceKind : uint8_t { Discrete, Integrated, Other, Software };

// How a kernel makes a float16, quickest first. The HALF_ROUNDING values of
// kernels/glsl/types.glsl.
enum class HalfRounding : uint8_t { Packing, Conversion, Integers };

// A subgroup's cooperative matrix product, with float32 accumulation. All zero when there is none.
struct MatrixShape {
  int m = 0;
  int n = 0;
  int k = 0;

  explicit operator bool() const { return m != 0; }
};

// What a device does in a second. Until it has been measured, it counts as a slow one.
struct Rates {
  double bytes = 20e9;
  double operations = 100e9;  // In a matrix product without matrix units.
  double matrix_operations = 100e9;
  double float64_operations = 1e9;
  double launches = 1e5;  // Each waiting for the last.
};

// For the cost models. A cycle is the time in which a core can do 128 multiply-adds.
struct Costs {
  double launch_cycles = 3500;
  double cycles_per_byte = 0.077;  // That one core reads or writes, while all cores do.
  double matrix_speedup = 6;       // Of a large product, over the portable kernel.
  double pair_speedup = 1;         // Likewise, with `half_pairs`.
};

struct Capabilities {
  std::string name;
  std::string driver;
  std::string vulkan_version;
  DeviceKind kind = DeviceKind::Other;

  uint64_t total_memory = 0;
  uint64_t largest_allocation = 0;  // That a kernel can use.
  int core_count = 0;  // Multiprocessors or compute units. Measured where the driver is silent.
  int subgroup_size = 0;
  int shared_memory = 0;
  int registers = 128;  // Of 32 bits, that a thread can have without spilling.
  int max_workgroup_size = 0;
  uint32_t max_groups = 0;
  double timestamp_nanoseconds = 0;  // Zero without timestamps.
  Costs costs;

  bool float64 = false;  // In hardware. Kernels may use doubles without it, at a cost in speed.
  bool float16 = false;
  bool float32_atomic_add = false;
  bool float64_atomic_add = false;  // Only to be used with `float64` and the one above.
  bool int64_atomics = false;
  bool subgroup_arithmetic = false;
  bool integer_dots = false;  // Of four bytes with four, in one instruction.
  bool half_dots = false;     // Of two float16 with two, added to a float32.
  // Whether the portable gemm keeps float16 as it is in shared memory. Calibration times both ways.
  bool half_pairs = false;
  MatrixShape float16_matrix;
  MatrixShape bfloat16_matrix;
  bool matrix_elements = true;  // Otherwise matrices can only be loaded, multiplied and stored.

  HalfRounding half_rounding = HalfRounding::Packing;
  bool float32_subnormals = false;  // Otherwise arithmetic flushes them to zero.
  bool fused_multiply_add = false;  // Otherwise float32's `fma` may round its product.
  bool rounds_division = false;     // And square roots, as IEEE 754 does.
  bool regroups_arithmetic = true;  // Unless each operation is marked.
  bool ignores_unrolling = false;   // So loops must reach the driver unrolled.
  bool orders_dispatches = false;   // One that directly follows another needs no barrier.
  bool needs_small_tiles = false;

  // The driver silently ends an invocation's loops after 65,535 iterations in all.
  bool truncates_loops = false;

  // A sentence for each feature that is on offer, but has failed its check or is too slow.
  std::vector<std::string> unused_features;

  [[nodiscard]] bool is_software() const { return kind == DeviceKind::Software; }
};

}  // namespace hekla::gpu
