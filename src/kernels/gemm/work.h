// A gemm and the split of its K, from the choice of a kernel until its result is stored.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "gpu/launch.h"
#include "kernels/fusion/trace.h"
#include "kernels/gemm/problem.h"

namespace hekla::kernels {

// How a kernel loads one factor.
struct Loading {
  bool along_k;
  int vector_width;
};

// The widest loading of up to `most` elements, along K or across lines. Side 0 is the left factor.
Loading loading_of(const Gemm& problem, int side, bool along_k, int most);

class GemmWork {
 public:
  // Each split but the last has a multiple of `step` of K. A grouped gemm is never split.
  GemmWork(gpu::Device& device, const Gemm& whole, int64_t splits, int64_t step);

  // The matrices that the grid counts through.
  [[nodiscard]] int64_t layers() const {
    return whole_.groups_rows() ? 1 : splits_ * whole_.batch();
  }
  [[nodiscard]] IndexWidth width() const { return width_; }

  // Fills all of problem.glsl's parameters but the grid's. `widest` bounds the result's vectors.
  void describe(gpu::Launch& launch, std::array<Loading, 2> loadings, int widest) const;
  void run(gpu::Launch& launch, int64_t groups,
           std::span<const fusion::Streamed> streamed = {}) const;

 private:
  void push(gpu::Launch& launch, std::initializer_list<int64_t> values) const;
  void describe_factor(gpu::Launch& launch, int side, const Matrices& factor,
                       Loading loading) const;
  [[nodiscard]] int64_t largest_index() const;

  gpu::Device& device_;
  const Gemm& whole_;
  int64_t k_per_split_;
  int64_t splits_;
  Temporary partials_;
  IndexWidth width_;
};

}  // namespace hekla::kernels
