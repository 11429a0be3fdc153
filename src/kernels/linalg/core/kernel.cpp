#include "kernels/linalg/core/kernel.h"

#include <algorithm>
#include <vector>

#include "gpu/transfer.h"

namespace hekla::kernels::linalg {
namespace {

// A step waits at a barrier, so it takes as long as far more arithmetic than it does.
constexpr double kOperationsPerStep = 16384;

int threads_for(const Matrix& model, int tile, int threads) {
  return std::max(threads > 0 ? threads : tile * tile / 4,
                  model.device().capabilities().subgroup_size);
}

}  // namespace

Kernel::Kernel(const char* source, const Matrix& model, int tile, int threads)
    : launch_(model.device(), source, threads_for(model, tile, threads)), model_(model) {
  launch_.define("REAL", glsl_name(model.dtype))
      .define("IS_COMPLEX", model.is_complex)
      .define("TILE", tile);
}

Kernel& Kernel::define(const char* name, int64_t value) {
  launch_.define(name, value);
  return *this;
}

Kernel& Kernel::reads(const Matrix& matrix) {
  launch_.reads(matrix.view());
  return describe(matrix);
}

Kernel& Kernel::writes(const Matrix& matrix) {
  launch_.writes(matrix.view());
  return describe(matrix);
}

Kernel& Kernel::push(int64_t value) {
  launch_.push(static_cast<int32_t>(value));
  return *this;
}

Kernel& Kernel::describe(const Matrix& matrix) {
  for (const int64_t stride : {matrix.batch_stride, matrix.row_stride, matrix.column_stride}) {
    launch_.push<int64_t>(stride * matrix.number_bytes());
  }
  return push(matrix.rows).push(matrix.columns).push(matrix.is_conjugate).push(0);
}

void Kernel::run(int64_t groups, int64_t steps) {
  push(groups);
  const int64_t all_groups = groups * model_.count;
  launch_.computes(all_groups * steps * model_.parts(), kOperationsPerStep).dispatch(all_groups);
}

bool any_on_host(const Matrix& flags) {
  std::vector<int32_t> values(flags.view().numel());
  gpu::download(flags.device(), values.data(), flags.address, values.size() * sizeof(int32_t));
  return std::ranges::any_of(values, [](int32_t value) { return value != 0; });
}

}  // namespace hekla::kernels::linalg
