#include "aten/core/precision.h"

#include <atomic>

namespace hekla::aten {
namespace {

using kernels::Precision;

std::atomic<Precision> with_tf32 = Precision::Reduced;

}  // namespace

Precision allowed_precision(at::Float32Op kind) {
  const at::Float32Precision chosen =
      at::globalContext().float32Precision(at::Float32Backend::CUDA, kind);
  return chosen == at::Float32Precision::TF32 ? with_tf32.load() : Precision::Full;
}

void keep_whole_factors() { with_tf32 = Precision::WholeFactors; }

}  // namespace hekla::aten
