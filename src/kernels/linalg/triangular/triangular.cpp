#include "kernels/linalg/triangular/triangular.h"

#include "kernels/linalg/core/kernel.h"

namespace hekla::kernels::linalg {
namespace {

Triangle part_of(const Triangle& whole, int64_t first, int64_t size) {
  return {whole.matrix.block(first, first, size, size), whole.diagonal.some_rows(first, size),
          whole.is_upper, whole.kind};
}

void substitute(Triangle triangle, Matrix sides, int tile) {
  // With its unknowns and equations in reverse, an upper system is a lower one.
  if (triangle.is_upper) {
    triangle.matrix = triangle.matrix.upside_down().transposed().upside_down().transposed();
    triangle.diagonal = triangle.diagonal.upside_down();
    sides = sides.upside_down();
  }
  const bool by_columns = tile > kLargeTile;
  Kernel kernel = by_columns ? Kernel("kernels/linalg/triangular/substitute_column.glsl", sides,
                                      tile_for(sides, tile), tile)
                             : Kernel("kernels/linalg/triangular/substitute.glsl", sides, tile);
  kernel.writes(sides)
      .reads(triangle.matrix)
      .reads(triangle.diagonal)
      .push(static_cast<int>(triangle.kind))
      .run(by_columns ? sides.columns : divide_up(sides.columns, tile), sides.rows);
}

void solve_in_halves(const Triangle& triangle, const Matrix& sides, int tile) {
  const int64_t size = sides.rows;
  if (size <= tile) {
    substitute(triangle, sides, tile);
    return;
  }
  struct Half {
    int64_t start;
    int64_t size;
  };
  const Half top{0, round_up(size / 2, tile)};
  const Half bottom{top.size, size - top.size};
  const Half first = triangle.is_upper ? bottom : top;
  const Half second = triangle.is_upper ? top : bottom;
  const Matrix known = sides.some_rows(first.start, first.size);
  const Matrix rest = sides.some_rows(second.start, second.size);
  solve_in_halves(part_of(triangle, first.start, first.size), known, tile);
  subtract_product(rest, triangle.matrix.block(second.start, first.start, second.size, first.size),
                   known);
  solve_in_halves(part_of(triangle, second.start, second.size), rest, tile);
}

}  // namespace

void solve(const Triangle& triangle, const Matrix& sides) {
  if (sides.empty()) return;
  // While each side can have a core, launches take most of the time, so each solves a larger block.
  const int tile = tile_for(sides, sides.rows);
  const bool has_few = sides.columns * sides.count <= sides.device().capabilities().core_count;
  solve_in_halves(triangle, sides,
                  has_few && sides.rows > tile ? gpu::kDefaultWorkgroupSize : tile);
}

}  // namespace hekla::kernels::linalg
