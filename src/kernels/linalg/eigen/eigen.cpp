#include "kernels/linalg/eigen/eigen.h"

#include <algorithm>

#include "kernels/elementwise/copy.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/linalg/core/kernel.h"
#include "kernels/linalg/core/rewrite.h"
#include "kernels/linalg/qr/qr.h"
#include "kernels/reduce/reductions.h"

namespace hekla::kernels::linalg {
namespace {

// An eigenvalue takes about three passes, and a defective one many more.
constexpr int64_t kMostPassesPerValue = 40;
constexpr int64_t kFewestPassesAllowed = 400;
constexpr int64_t kMostBalancingPasses = 32;
constexpr int kLaunchesPerWait = 8;

// How many steps down the diagonal one workgroup may take in a launch: hundredths of a second.
int64_t steps_per_launch(int64_t size) {
  constexpr int64_t kShortSteps = 8192;
  constexpr int64_t kRowsPerShortStep = 512;
  return std::max<int64_t>(kShortSteps / divide_up(size, kRowsPerShortStep), kLargeTile);
}

int tile_of(const Matrix& matrix) { return matrix.rows <= kSmallTile ? kSmallTile : kLargeTile; }

void balance(const Matrix& matrix, const Matrix& exponents) {
  const int64_t allowed = kMostBalancingPasses * matrix.rows;
  const int64_t visits = std::min(steps_per_launch(matrix.rows), allowed);
  fill(exponents.view(), 0);
  for (int64_t done = 0; done < allowed; done += visits) {
    Kernel("kernels/linalg/eigen/balance.glsl", matrix, tile_of(matrix))
        .writes(matrix)
        .writes(exponents)
        .push(done % matrix.rows)
        .push(visits)
        .run(1, 4 * visits * divide_up(matrix.rows, gpu::kDefaultWorkgroupSize));
  }
}

// Leaves zeros below the first subdiagonal, by a similarity that goes to `basis` if that has rows.
void reduce_to_hessenberg(const Matrix& matrix, const Matrix& basis) {
  const int64_t size = matrix.rows;
  rewrite(basis, basis, Form::Identity);
  if (size <= 2) return;
  const Scratch taus(matrix, size - 2, 1);
  for (int64_t step = 0; step < taus.rows; ++step) {
    const Matrix reflector = matrix.block(step + 1, step, size - step - 1, 1);
    const Matrix tau = taus.some_rows(step, 1);
    factor_scaled_qr(reflector, tau);
    apply_q(reflector, tau, matrix.from(step + 1, step + 1), true);
    apply_q(reflector, tau, matrix.from(0, step + 1).adjoint(), true);
  }
  if (!basis.empty()) apply_q(matrix.from(1, 0), taus, basis.from(1, 1), false);
  rewrite(matrix, matrix, Form::Hessenberg);
}

// Leaves blocks of one and two rows on the diagonal, and in `info` the rows that are not yet so.
void iterate_to_schur(const Matrix& matrix, const Matrix& basis, const Matrix& info) {
  const int64_t size = matrix.rows;
  const int tile = tile_of(matrix);
  // Windows overlap by four rows.
  const int64_t allowed =
      std::max(kMostPassesPerValue * size, kFewestPassesAllowed) * divide_up(size, tile - 4);
  const int64_t visits = std::min(steps_per_launch(size) / tile, allowed);
  const Scratch progress(matrix, 3, 1, DType::Int32);
  fill(progress.view(), 0);
  fill(info.view(), size);
  for (int64_t launch = 0; launch * visits < allowed; ++launch) {
    if (launch > 0 && launch % kLaunchesPerWait == 0 && !any_on_host(info)) break;
    Kernel("kernels/linalg/eigen/schur.glsl", matrix, tile)
        .writes(matrix)
        .writes(basis)
        .writes(info)
        .writes(progress)
        .push(visits)
        .run(1, 2 * visits * tile * divide_up(size, gpu::kDefaultWorkgroupSize));
  }
}

void make_complex(const Matrix& output, const Matrix& input) {
  if (!input.is_complex) fill(output.view(), 0);
  copy(output.view().narrow(3, 0, input.parts()), input.view());
}

// `rotations` makes the blocks of `schur` triangular. Both are overwritten.
void find_vectors(const Matrix& schur, const Matrix& rotations, const Matrix& basis,
                  const Matrix& exponents, const Matrix& values, const Matrix& vectors) {
  const int64_t size = schur.rows;
  const Scratch spare(values, size, size);
  multiply(spare, schur, rotations);
  multiply(schur, rotations.adjoint(), spare);
  Kernel("kernels/linalg/eigen/back_substitute.glsl", schur, tile_of(schur))
      .writes(spare)
      .reads(schur)
      .reads(values)
      .run(size, size);
  multiply(schur, rotations, spare);
  make_complex(rotations, basis);
  multiply(spare, rotations, schur);
  Kernel("kernels/linalg/eigen/orient_vectors.glsl", schur, tile_of(schur))
      .writes(vectors)
      .reads(spare)
      .reads(values)
      .reads(exponents)
      .push(!basis.is_complex)
      .run(size, 8);

  const Scratch lengths(values, 1, size, values.dtype);
  vector_norm(lengths.view(), vectors.view(), Axes::only(1) | Axes::only(3), 2);
  Map({"kernels/elementwise/functions/division.glsl", "div"}, values.dtype, vectors.view())
      .input(vectors.view())
      .input(lengths.view())
      .run();
}

}  // namespace

void decompose_general(const Matrix& matrix, const Matrix& values,
                       const std::optional<Matrix>& vectors, const Matrix& info) {
  if (matrix.empty()) return;
  const int64_t size = matrix.rows;
  const int64_t basis_size = vectors ? size : 0;
  const Scratch work(matrix, size, size);
  const Scratch basis(matrix, basis_size, basis_size);
  const Scratch exponents(matrix, size, 1, DType::Int32);
  rewrite(work, matrix);
  balance(work, exponents);
  const Scaling scaling(work, Scaling::Of::Matrices);
  reduce_to_hessenberg(work, basis);
  iterate_to_schur(work, basis, info);
  scaling.flag_non_finite(info, -1);

  const Scratch schur(values, size, size);
  const Scratch rotations(values, basis_size, basis_size);
  make_complex(schur, work);
  rewrite(rotations, rotations, Form::Identity);
  Kernel("kernels/linalg/eigen/split_blocks.glsl", schur)
      .writes(values)
      .writes(rotations)
      .reads(schur)
      .run(element_groups(values), 1);
  if (vectors) find_vectors(schur, rotations, basis, exponents, values, *vectors);
  scaling.restore(values);
}

}  // namespace hekla::kernels::linalg
