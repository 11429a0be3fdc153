// The pivots of Gaussian elimination. Included after the parameters of a panel's kernel.

Candidate candidate_at(int step, int row, Number value) {
  const bool may_be_pivot = parameters.swaps_rows != 0 ? row >= step : row == step;
  return may_be_pivot && row < parameters.panel.rows ? candidate_of(value, row) : NOBODY;
}

void record(int step, Candidate pivot) {
  store_integer(parameters.pivots, parameters.offset + step, parameters.offset + pivot.row + 1);
  if (!is_nonzero(pivot.size)) note_failure(parameters.info, parameters.offset + step + 1);
}
