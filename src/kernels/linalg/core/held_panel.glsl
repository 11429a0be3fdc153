// Holds a whole panel of TILE columns in one workgroup's registers, ITEMS rows to a thread.
//
// Each step stores the column that it finishes and shifts the others to the left, so that the loop
// over steps indexes no array. Included after the parameters, which have `panel`.

#define ROW (item * WORKGROUP_SIZE + THREAD)
#define FOR_ITEMS UNROLL for (int item = 0; item < ITEMS; ++item)
#define FOR_COLUMNS(first) UNROLL for (int column = first; column < TILE; ++column)

Number items[ITEMS][TILE];

int step_count() { return min(parameters.panel.rows, parameters.panel.columns); }

void load_panel() {
  FOR_COLUMNS(0) FOR_ITEMS items[item][column] = load_padded(parameters.panel, ROW, column);
}

// What a step takes from each column, times a factor of each row.
shared Number subtracted[TILE];

void subtract_and_shift(Number factors[ITEMS]) {
  FOR_COLUMNS(1) {
    const Number value = subtracted[column];
    FOR_ITEMS items[item][column - 1] = minus_product(items[item][column], factors[item], value);
  }
}
