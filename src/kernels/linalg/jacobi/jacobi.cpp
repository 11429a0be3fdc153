#include "kernels/linalg/jacobi/jacobi.h"

#include <algorithm>
#include <cmath>

#include "kernels/linalg/core/kernel.h"
#include "kernels/linalg/core/rewrite.h"
#include "kernels/reduce/reductions.h"

namespace hekla::kernels::linalg {
namespace {

// Most matrices need about ten, and those with clusters of equal values up to three times that.
constexpr int kMostSweeps = 100;
constexpr int64_t kUsualSweeps = 10;
// The products of a pair's columns are summed in shares of rows. Smaller shares fill more cores,
// and leave more to add up.
constexpr int64_t kFewestRowsPerShare = 128;
constexpr int64_t kMostShares = 8;

// In epsilons: an element below this does not call for another sweep. The product of two columns is
// only known to the rounding error of its sum.
int64_t tolerance_for(Sides sides, int64_t size) {
  return sides == Sides::One ? 2 + static_cast<int64_t>(std::sqrt(size)) : 2;
}

// The columns are divided into blocks of half a tile. A round pairs them all off, sweeps once
// within each pair, and applies each pair's rotations as one product.
class BlockSweeps {
 public:
  BlockSweeps(Sides sides, const Matrix& matrix, const Matrix& vectors)
      : sides_(sides),
        matrix_(matrix),
        vectors_(vectors),
        tile_(tile_for(matrix, matrix.rows)),
        pairs_(divide_up(matrix.rows, tile_)),
        shares_(sides == Sides::One
                    ? std::min(divide_up(matrix.rows, kFewestRowsPerShare), kMostShares)
                    : 0),
        grams_(matrix, tile_, pairs_ * shares_ * tile_),
        turns_(matrix, tile_, pairs_ * tile_),
        restless_(matrix, pairs_, 1, DType::Int32) {}

  void run(const Matrix& info) const {
    rewrite(vectors_, vectors_, Form::Identity);
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      for (int64_t round = 0; round < 2 * pairs_ - 1; ++round) run_round(round);
      if (!any_on_host(restless_)) break;
    }
    extreme(Extreme::Greatest, info.view(), restless_.view(), Axes::all_but(0));
  }

 private:
  void run_round(int64_t round) const {
    const bool is_one_sided = sides_ == Sides::One;
    if (is_one_sided) {
      Kernel("kernels/linalg/jacobi/jacobi_gram.glsl", matrix_, tile_)
          .writes(grams_)
          .reads(matrix_)
          .push(round)
          .push(pairs_)
          .run(pairs_ * shares_, 4 * divide_up(pairs_, shares_));
    }
    Kernel("kernels/linalg/jacobi/jacobi_pairs.glsl", matrix_, tile_)
        .define("ONE_SIDED", is_one_sided)
        .writes(is_one_sided ? grams_ : matrix_)
        .writes(turns_)
        .writes(restless_)
        .push(round)
        .push(tolerance_for(sides_, matrix_.rows))
        .run(pairs_, 2 * tile_);
    turn(matrix_, round, !is_one_sided);
    if (!vectors_.empty()) turn(vectors_, round, false);
  }

  void turn(const Matrix& target, int64_t round, bool turns_rows) const {
    Kernel("kernels/linalg/jacobi/jacobi_turn.glsl", target, tile_)
        .writes(target)
        .reads(turns_)
        .push(round)
        .push(pairs_)
        .push(turns_rows)
        .run(pairs_ * pairs_, 8);
  }

  Sides sides_;
  Matrix matrix_;
  Matrix vectors_;
  int tile_;
  int64_t pairs_;
  int64_t shares_;
  Scratch grams_;
  Scratch turns_;
  Scratch restless_;
};

}  // namespace

void run_jacobi(Sides sides, const Matrix& matrix, const Matrix& vectors, const Matrix& info) {
  const int tile = tile_for(matrix, matrix.rows);
  if (matrix.rows > tile) {
    BlockSweeps(sides, matrix, vectors).run(info);
    return;
  }
  Kernel("kernels/linalg/jacobi/jacobi_whole.glsl", matrix, tile)
      .define("ONE_SIDED", sides == Sides::One)
      .writes(matrix)
      .writes(vectors)
      .writes(info)
      .push(kMostSweeps)
      .push(tolerance_for(sides, matrix.rows))
      .run(1, 2 * kUsualSweeps * matrix.rows);
}

}  // namespace hekla::kernels::linalg
