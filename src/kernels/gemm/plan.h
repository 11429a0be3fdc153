// Chooses the kernel, the tile and the split-K of a gemm.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "gpu/support/capabilities.h"
#include "gpu/tuner.h"
#include "kernels/core/dtype.h"
#include "kernels/gemm/precision.h"

namespace hekla::kernels {

// Bounds the time of one workgroup, the growth of rounding errors, and loops on drivers that cut
// them short.
inline constexpr int64_t kMostKPerSplit = int64_t{1} << 15;

enum class Method : uint8_t { MatrixUnits, Registers, Gemv };

struct GemmShape {
  int64_t batch;
  int64_t m;
  int64_t n;
  int64_t k;
  int result_width = 8;
  bool is_packed = false;
  bool is_grouped = false;
};

// A workgroup's share of the result, and its division into parts: one for each subgroup on the
// matrix units, and one for each thread otherwise.
struct Tile {
  int m;
  int n;
  int k;
  int part_m;
  int part_n;
  int stages;  // Copies in shared memory. A second saves a barrier in each step.

  [[nodiscard]] constexpr int parts() const { return (m / part_m) * (n / part_n); }
};

struct TilePlan {
  Tile tile;
  int64_t splits;
};

Method choose_method(const gpu::Capabilities& device, DType dtype, Precision precision, int64_t m,
                     int64_t n);

// In cycles: what a core's throughput allows, and what the latency of its workgroups does. Where
// the two are close, neither hides the other.
inline double bound_by(double throughput, double latency) {
  return std::sqrt(throughput * throughput + latency * latency);
}

// For the device to read or write that many bytes.
inline double moving_cycles(const gpu::Capabilities& device, double bytes) {
  return bytes * device.costs.cycles_per_byte / device.core_count;
}

// The tables of tiles hold for matrix units that give the usual gain.
inline double matrix_slowness(const gpu::Capabilities& device) {
  return std::max(1.0, gpu::Costs().matrix_speedup / device.costs.matrix_speedup);
}

// What it takes to add up a split product.
double finishing_cycles(const gpu::Capabilities& device, int64_t partial_sums);
// The ways to tile and split a product, each with its time in cycles.
gpu::Estimates estimate_plans(const gpu::Capabilities& device, Method method, DType dtype,
                              const GemmShape& shape);
TilePlan plan_of(int choice, const gpu::Capabilities& device, Method method, DType dtype,
                 const GemmShape& shape);

// The PAIRS of registers.glsl.
bool keeps_pairs(const gpu::Capabilities& device, DType dtype, bool is_packed);

}  // namespace hekla::kernels
