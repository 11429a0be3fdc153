// What the kernels of forward substitution share.

#include "kernels/linalg/core/matrix.glsl"

struct Parameters {
  Matrix sides;
  Matrix triangle;
  Matrix diagonal;
  int kind;
  int groups;
};
#include "gpu/compiler/parameters.glsl"

const int kDivides = 0;
const int kUnit = 1;

Number solved(Number side, Number diagonal) {
  if (parameters.kind == kUnit) return side;
  return parameters.kind == kDivides ? over(side, diagonal) : times(side, diagonal);
}
