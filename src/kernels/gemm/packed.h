// Weights in a packed format, which a gemm decodes as it loads them.
#pragma once

#include <cstdint>
#include <functional>

#include "gpu/launch.h"
#include "kernels/core/indexing.h"

namespace hekla::kernels {

// How many neighbouring weights of one output a kernel fetches together.
inline constexpr int kRunLength = 32;

// A format is a GLSL file that declares the following, where `first` is a multiple of RUN:
//
//   struct Weights    its parameters, in a multiple of 8 bytes
//   struct Run        what it has loaded for RUN weights
//   Run fetch_run(Weights weights, Index batch, Index output_number, Index first)
//   float weight_of(Run run, const int place)
//
// If it defines PREPARES, all threads first call `void prepare_format(Weights weights)`.
struct PackedWeights {
  const char* format;
  int64_t outputs;
  int64_t inputs;
  // Whether the layout allows runs of kRunLength. Otherwise RUN is 1, which is slow.
  bool is_in_runs = true;
  int neighbours = 1;  // How many outputs are best read by neighbouring threads.
  // Appends the struct Weights, and defines what the format needs.
  std::function<void(gpu::Launch&, IndexWidth)> push;

  [[nodiscard]] int run_length() const { return is_in_runs ? kRunLength : 1; }
  // Bounds the offsets that a format works out in an Index.
  [[nodiscard]] int64_t largest_index() const { return 2 * outputs * inputs; }
  void describe(gpu::Launch& launch, IndexWidth width) const {
    launch.define("PACKED_FORMAT", format).define("RUN", run_length()).align(8);
    push(launch, width);
  }
};

}  // namespace hekla::kernels
