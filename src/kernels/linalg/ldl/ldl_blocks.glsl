// The blocks of D in an LDL factorisation. Included after parameters that have `is_hermitian`.

// The element across the diagonal from one with this value.
Number mirrored(Number value) { return parameters.is_hermitian != 0 ? conjugate(value) : value; }

Number load_diagonal(Matrix matrix, int row) {
  const Number value = load(matrix, row, row);
  return parameters.is_hermitian != 0 ? number_of(real_of(value)) : value;
}

// Solves a block of two rows in place. Its largest elements are those off the diagonal.
void solve_block(Number first, Number above, Number below, Number second, inout Number x,
                 inout Number y) {
  first = over(first, above);
  second = over(second, below);
  const Number top = over(x, above);
  const Number bottom = over(y, below);
  const Number determinant = plus_product(-ONE, first, second);
  x = over(plus_product(-bottom, second, top), determinant);
  y = over(plus_product(-top, first, bottom), determinant);
}
