// Partial sums of a weight's gradient: (split, output channel, layer tap, tap, input channel).
//
// A workgroup has one layer tap, TILE_0 output channels and TILE_1 input channels, and walks a
// share of the padded image STEP positions at a time. Side 0 is the output's gradient; side 1 is
// the image, of which a step reads MARGIN more positions at most. A subgroup has one row of taps
// for PART × PART channels.

#include "kernels/conv/direct/padded_image.glsl"

struct Parameters {
  uint64_t sources[2];
  uint64_t partials;
  PaddedImage padded;
  Strides strides[2];
  Index channels[2];
  Divisor tiles[2];
  Divisor layer_taps;
  Index positions_per_split;
};
#include "gpu/compiler/parameters.glsl"

layout(buffer_reference, scalar, buffer_reference_align = 16) writeonly buffer Partials {
  float sums[];
};

#define DOWN (PART / MATRIX_M)
#define ACROSS (PART / MATRIX_N)
#define PIXELS(side) (STEP + (side) * MARGIN)
#define BLOCKS(side) (((side) == 0 ? TILE_0 : TILE_1) / BLOCK)

// In vectors of 8 elements. Odd pitches spread a matrix's lines over all banks.
#define PITCH(side) (2 * BLOCKS(side) + 1)
#define START(side) ((side) * STEP * PITCH(0))

shared uvec4 memory[START(1) + PIXELS(1) * PITCH(1)];

Index first_channels[2];
Index layer_tap;
uvec4 vectors[2][PASSES(2 * PIXELS(1))][max(BLOCKS(0), BLOCKS(1))];
Sums sums[TAPS][DOWN][ACROSS];

uint tap_row() { return gl_SubgroupID % TAPS; }
uint part_output() { return gl_SubgroupID / TAPS % (TILE_0 / PART) * PART; }
uint part_input() { return gl_SubgroupID / (TAPS * TILE_0 / PART) * PART; }

void fetch(const int side, Index first_position, bool is_step) {
  const Strides strides = parameters.strides[side];
  const Index layer_step = side * layer_tap * parameters.padded.layer_dilation;
  const Index needed = is_step ? STEP + side * (TAPS - 1) * (parameters.padded.pitch.value + 1) : 0;
  FOR(pass, PASSES(2 * PIXELS(side))) {
    Spot spot = spot_at(parameters.padded, first_position + Index(OWN_PIXEL(pass)), side == 1);
    spot.pixel += layer_step * parameters.padded.image_rows * parameters.padded.image_columns;
    const bool exists =
        all(bvec3(spot.exists, Index(OWN_PIXEL(pass)) < needed,
                  side == 0 || has_layer(parameters.padded, spot.layer + layer_step)));
    FOR(block, BLOCKS(side)) {
      // Blocks beyond the last repeat it: their sums are never stored.
      const Index which =
          min(first_channels[side] + block * BLOCK, parameters.channels[side] - 1) >> 4;
      vectors[side][pass][block] = load_vector(
          parameters.sources[side], offset_of(spot, strides) + which * strides.block, exists);
    }
  }
}

void stash(const int side) {
  FOR(pass, PASSES(2 * PIXELS(side)))
    FOR(block, BLOCKS(side)) {
      const uint place = START(side) + OWN_PIXEL(pass) * PITCH(side) + 2 * block + OWN_VECTOR;
      if (IS_AMONG(pass, PIXELS(side))) memory[place] = vectors[side][pass][block];
    }
}

void multiply() {
  const uint left_start = part_output() / 8;
  const uint right_start =
      START(1) + tap_row() * uint(parameters.padded.pitch.value) * PITCH(1) + part_input() / 8;
  FOR(part, STEP / MATRIX_K) {
    Left left[DOWN];
    FOR(down, DOWN) {
      LOAD_LEFT(left[down], memory, left_start + part * MATRIX_K * PITCH(0) + down * (MATRIX_M / 8),
                PITCH(0), COLUMN_MAJOR);
    }
    FOR(column, TAPS)
      FOR(across, ACROSS) {
        Right right;
        LOAD_RIGHT(right, memory,
                   right_start + (part * MATRIX_K + column) * PITCH(1) + across * (MATRIX_N / 8),
                   PITCH(1), ROW_MAJOR);
        FOR(down, DOWN) {
          sums[column][down][across] =
              multiply_matrices(left[down], right, sums[column][down][across]);
        }
      }
  }
}

void store(Index split) {
  const Index inputs = parameters.channels[1];
  const Index row_length = parameters.layer_taps.value * (TAPS * TAPS) * inputs;
  FOR(down, DOWN)
    FOR(across, ACROSS) {
      const Index output_channel = first_channels[0] + Index(part_output() + down * MATRIX_M);
      const Index input_channel = first_channels[1] + Index(part_input() + across * MATRIX_N);
      if (output_channel >= parameters.channels[0] || input_channel >= inputs) continue;
      FOR(column, TAPS) {
        const Index tap = (layer_tap * TAPS + Index(tap_row())) * TAPS + column;
        const Index offset = (split * parameters.channels[0] + output_channel) * row_length +
                             tap * inputs + input_channel;
        STORE_SUMS_AS_FLOATS(sums[column][down][across],
                             Partials(ADDRESS(f32, parameters.partials, offset)).sums, 0,
                             uint(row_length), ROW_MAJOR);
      }
    }
}

void main() {
  Index split = Index(group_index());
  first_channels[1] = peel(split, parameters.tiles[1]) * TILE_1;
  first_channels[0] = peel(split, parameters.tiles[0]) * TILE_0;
  layer_tap = peel(split, parameters.layer_taps);
  FOR(column, TAPS)
    FOR(down, DOWN)
      FOR(across, ACROSS) sums[column][down][across] = sums_of(0);

  Index position = split * parameters.positions_per_split;
  const Index end = min(position + parameters.positions_per_split, parameters.padded.positions);
  FOR(side, 2) fetch(side, position, true);
  FOR(side, 2) stash(side);
  [[dont_unroll]] while (true) {
    barrier();
    position += STEP;
    FOR(side, 2) fetch(side, position, position < end);
    multiply();
    barrier();
    if (position >= end) break;
    FOR(side, 2) stash(side);
  }
  store(split);
}
