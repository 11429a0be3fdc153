#include "kernels/linalg/qr/qr.h"

#include <algorithm>

#include "kernels/linalg/core/kernel.h"
#include "kernels/linalg/core/panel.h"
#include "kernels/linalg/core/rewrite.h"
#include "kernels/linalg/triangular/triangular.h"

namespace hekla::kernels::linalg {
namespace {

// Up to this many rows, a single reflector is applied sooner by one launch with few workgroups than
// by products.
constexpr int64_t kMostRowsForOneLaunch = 4096;

void apply_in_turn(const Matrix& reflectors, const Matrix& taus, const Matrix& target,
                   bool is_adjoint) {
  // Long columns get more threads each.
  const bool is_short = target.rows <= kLargeTile;
  const int columns = is_short ? kSmallTile : kSmallTile / 2;
  Kernel("kernels/linalg/qr/apply_reflectors.glsl", target, columns,
         is_short ? 0 : gpu::kDefaultWorkgroupSize)
      .writes(target)
      .reads(reflectors)
      .reads(taus)
      .push(is_adjoint)
      .run(divide_up(target.columns, columns), 2 * taus.rows * divide_up(target.rows, kLargeTile));
}

// Applies several reflectors at once. Each takes a multiple of its vector from the target, which
// depends on the multiples that were taken before it: those form a triangular system.
void apply_block(const Matrix& reflectors, const Matrix& taus, const Matrix& target,
                 bool is_adjoint) {
  if (target.empty()) return;
  const int64_t width = taus.rows;
  if (target.rows <= (width == 1 ? kMostRowsForOneLaunch : kLargeTile)) {
    apply_in_turn(reflectors, taus, target, is_adjoint);
    return;
  }
  const Scratch vectors(target, target.rows, width);
  const Scratch overlaps(target, width, width);
  const Scratch multiples(target, width, target.columns);
  rewrite(vectors, reflectors, Form::UnitLower);
  multiply(overlaps, vectors.adjoint(), vectors);
  multiply(multiples, vectors.adjoint(), target);
  const Triangle system{overlaps, taus, true, Diagonal::Multiplies};
  solve(is_adjoint ? system.adjoint() : system, multiples);
  subtract_product(target, vectors, multiples);
}

// With `is_identity`, the target is the first columns of the identity, so that a block changes
// none to the left of its own.
void apply_blocks(const Matrix& reflectors, const Matrix& taus, const Matrix& target,
                  bool is_adjoint, bool is_identity) {
  const int64_t block = block_for(target, taus.rows);
  const int64_t blocks = divide_up(taus.rows, block);
  for (int64_t turn = 0; turn < blocks; ++turn) {
    const int64_t start = (is_adjoint ? turn : blocks - 1 - turn) * block;
    const int64_t width = std::min(block, taus.rows - start);
    apply_block(reflectors.from(start, start).some_columns(0, width), taus.some_rows(start, width),
                target.from(start, is_identity ? start : 0), is_adjoint);
  }
}

}  // namespace

void factor_scaled_qr(const Matrix& matrix, const Matrix& taus) {
  const HeldPanel held(matrix);
  const int64_t block = held.block();
  if (matrix.columns <= block) {
    const auto add_taus = [&](Kernel& kernel) { kernel.writes(taus); };
    held.fits() ? held.factor("kernels/linalg/qr/qr_held.glsl", add_taus)
                : SplitPanel(matrix).factor("kernels/linalg/qr/qr_panel.glsl", add_taus);
    return;
  }
  for (int64_t start = 0; start < taus.rows; start += block) {
    const int64_t width = std::min(block, matrix.columns - start);
    const Matrix panel = matrix.from(start, start).some_columns(0, width);
    const Matrix own_taus = taus.some_rows(start, std::min(width, taus.rows - start));
    factor_scaled_qr(panel, own_taus);
    apply_block(panel, own_taus, matrix.from(start, start + width), true);
  }
}

void factor_qr(const Matrix& matrix, const Matrix& taus) {
  if (matrix.empty()) return;
  // The scale of a column changes only that column of R.
  const Scaling scaling(matrix, Scaling::Of::Columns);
  factor_scaled_qr(matrix, taus);
  scaling.restore_upper(matrix.some_rows(0, taus.rows));
}

void apply_q(const Matrix& reflectors, const Matrix& taus, const Matrix& target, bool is_adjoint) {
  apply_blocks(reflectors, taus, target, is_adjoint, false);
}

void form_q(const Matrix& matrix, const Matrix& taus) {
  if (matrix.empty()) return;
  const Scratch reflectors(matrix, matrix.rows, taus.rows);
  rewrite(reflectors, matrix.some_columns(0, taus.rows));
  rewrite(matrix, matrix, Form::Identity);
  apply_blocks(reflectors, taus, matrix, false, true);
}

}  // namespace hekla::kernels::linalg
