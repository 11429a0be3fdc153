// A convolution's output, for a tile of TILE_PIXELS positions of the padded image by TILE_CHANNELS.
//
// Each step takes one block of input channels and one tap of the layers, and is fetched into
// registers during the step before. A subgroup has all the tile's channels for its share of the
// positions. The tile reads MARGIN more positions at most. The weights are (layer tap, input
// channel, tap, channel).

#include "kernels/conv/direct/padded_image.glsl"
#include "kernels/gemm/result.glsl"

struct Parameters {
  uint64_t image;
  uint64_t weights;
  Result result;
  PaddedImage padded;
  Strides strides;
  Divisor channel_tiles;
  Index channels;
  Index blocks;
  Index layer_taps;
};
#include "gpu/compiler/parameters.glsl"

#define PART_PIXELS (TILE_PIXELS / SUBGROUPS)
#define DOWN (PART_PIXELS / MATRIX_M)
#define ACROSS (TILE_CHANNELS / MATRIX_N)
#define IMAGE_PIXELS (TILE_PIXELS + MARGIN)
#define WEIGHT_ROWS (BLOCK * TAPS * TAPS)

// In vectors of 8 elements. Odd pitches spread a matrix's lines over all banks.
const uint kImagePitch = BLOCK / 8 + 1;
const uint kImagePasses = PASSES(2 * IMAGE_PIXELS);
const uint kRowVectors = TILE_CHANNELS / 8;
const uint kWeightPitch = kRowVectors + 1;
const uint kWeightStart = IMAGE_PIXELS * kImagePitch;
const uint kWeightPasses = PASSES(WEIGHT_ROWS * kRowVectors);
// Sums leave through the same memory, one column of matrices from each subgroup at a time.
const uint kStripPitch = MATRIX_N / 4 + 1;

shared uvec4 memory[max(kWeightStart + WEIGHT_ROWS * kWeightPitch, TILE_PIXELS* kStripPitch)];

#include "kernels/gemm/strips.glsl"

Index first_position;
Index first_channel;
Index offsets[kImagePasses];
Index layers[kImagePasses];
uvec4 vectors[kImagePasses];
uvec4 weights[kWeightPasses];
Sums sums[DOWN][ACROSS];

uint weight_row(const int pass) {
  return (gl_LocalInvocationIndex + pass * WORKGROUP_SIZE) / kRowVectors;
}
bool has_weight_row(const int pass) {
  return (pass + 1) * WORKGROUP_SIZE <= WEIGHT_ROWS * kRowVectors || weight_row(pass) < WEIGHT_ROWS;
}

void prepare() {
  const Index needed = TILE_PIXELS + (TAPS - 1) * (parameters.padded.pitch.value + 1);
  FOR(pass, kImagePasses) {
    const Spot spot = spot_at(parameters.padded, first_position + Index(OWN_PIXEL(pass)), true);
    offsets[pass] = offset_of(spot, parameters.strides);
    const bool is_used = all(bvec2(spot.exists, Index(OWN_PIXEL(pass)) < needed));
    // No tap leads from that layer back into the image.
    layers[pass] = is_used ? spot.layer : Index(-1) << INDEX_BITS - 2;
  }
}

void fetch(Index block, Index layer_tap) {
  const bool is_step = block < parameters.blocks;
  const Index layer_step = layer_tap * parameters.padded.layer_dilation;
  const Index plane = parameters.padded.image_rows * parameters.padded.image_columns;
  const Index step =
      block * parameters.strides.block + layer_step * plane * parameters.strides.pixel;
  FOR(pass, kImagePasses) {
    const bool exists =
        all(bvec2(is_step, has_layer(parameters.padded, layers[pass] + layer_step)));
    vectors[pass] = load_vector(parameters.image, offsets[pass] + step, exists);
  }
  // Channels beyond the last repeat it: their sums are never stored.
  const Index row_length = parameters.channels + 7 & -8;
  const Index channel =
      min(first_channel + Index(gl_LocalInvocationIndex % kRowVectors * 8), row_length - 8);
  const Index first_row =
      (layer_tap * parameters.blocks + block) * WEIGHT_ROWS + Index(weight_row(0));
  FOR(pass, kWeightPasses) {
    const Index row = first_row + pass * Index(WORKGROUP_SIZE / kRowVectors);
    weights[pass] = load_vector(parameters.weights, row * row_length + channel,
                                all(bvec2(is_step, has_weight_row(pass))));
  }
}

void stash() {
  FOR(pass, kImagePasses) {
    if (IS_AMONG(pass, IMAGE_PIXELS))
      memory[OWN_PIXEL(pass) * kImagePitch + OWN_VECTOR] = vectors[pass];
  }
  const uint first = kWeightStart + gl_LocalInvocationIndex + weight_row(0);
  FOR(pass, kWeightPasses) {
    if (has_weight_row(pass)) {
      memory[first + pass * (WORKGROUP_SIZE / kRowVectors) * kWeightPitch] = weights[pass];
    }
  }
}

void multiply() {
  FOR(row, TAPS) {
    const uint row_start =
        (gl_SubgroupID * PART_PIXELS + row * uint(parameters.padded.pitch.value)) * kImagePitch;
    FOR(column, TAPS)
      FOR(part, BLOCK / MATRIX_K) {
        const uint tap =
            MIRRORED != 0 ? TAPS * TAPS - 1 - row * TAPS - column : row * TAPS + column;
        const uint weight_start =
            kWeightStart + (part * MATRIX_K * TAPS * TAPS + tap) * kWeightPitch;
        Right right[ACROSS];
        FOR(across, ACROSS) {
          LOAD_RIGHT(right[across], memory, weight_start + across * (MATRIX_N / 8),
                     TAPS * TAPS * kWeightPitch, ROW_MAJOR);
        }
        FOR(down, DOWN) {
          Left left;
          LOAD_LEFT(left, memory,
                    row_start + (down * MATRIX_M + column) * kImagePitch + part * (MATRIX_K / 8),
                    kImagePitch, ROW_MAJOR);
          FOR(across, ACROSS)
            sums[down][across] = multiply_matrices(left, right[across], sums[down][across]);
        }
      }
  }
}

// A lane stores all of the strip's channels for one position.
void store_strip(uint row_start, Index pixel, Index first) {
  const int kVectors = MATRIX_N / RESULT_WIDTH;
  Finished finished[kVectors];
  FOR(vector, kVectors) {
    float values[RESULT_WIDTH];
    read_sums(values, row_start, vector * RESULT_WIDTH);
    const Index channel = min(first + vector * RESULT_WIDTH, parameters.channels - RESULT_WIDTH);
    finished[vector] = finish_result(parameters.result, 0, pixel, channel, values);
  }
  FOR(vector, kVectors) {
    if (first + vector * RESULT_WIDTH < parameters.channels) {
      store_finished(parameters.result, finished[vector]);
    }
  }
}

void store() {
  const int kRounds = (PART_PIXELS + SUBGROUP_SIZE - 1) / SUBGROUP_SIZE;
  const uint first_pixel = gl_SubgroupID * PART_PIXELS;
  const Index item_pixels = parameters.padded.layers.value * parameters.padded.output_rows *
                            parameters.padded.output_columns;
  Index pixels[kRounds];
  FOR(round, kRounds) {
    const uint own = round * SUBGROUP_SIZE + gl_SubgroupInvocationID;
    const Spot spot = spot_at(parameters.padded, first_position + Index(first_pixel + own), false);
    pixels[round] = spot.exists && own < PART_PIXELS ? spot.item * item_pixels + spot.pixel : -1;
  }
  FOR(across, ACROSS) {
    FOR(down, DOWN) {
      STORE_SUMS(sums[down][across], memory, (first_pixel + down * MATRIX_M) * kStripPitch,
                 kStripPitch, ROW_MAJOR);
    }
    subgroupBarrier();
    FOR(round, kRounds) {
      if (pixels[round] >= 0) {
        store_strip((first_pixel + round * SUBGROUP_SIZE + gl_SubgroupInvocationID) * kStripPitch,
                    pixels[round], first_channel + across * MATRIX_N);
      }
    }
    subgroupBarrier();
  }
}

void main() {
  first_position = Index(group_index());
  first_channel = peel(first_position, parameters.channel_tiles) * TILE_CHANNELS;
  first_position *= TILE_PIXELS;
  FOR(down, DOWN)
    FOR(across, ACROSS) sums[down][across] = sums_of(0);
  prepare();

  Index block = 0;
  Index layer_tap = 0;
  fetch(block, layer_tap);
  stash();
  [[dont_unroll]] while (true) {
    barrier();
    const bool ends_block = layer_tap + 1 == parameters.layer_taps;
    layer_tap = ends_block ? 0 : layer_tap + 1;
    block += ends_block ? 1 : 0;
    fetch(block, layer_tap);
    multiply();
    barrier();
    if (block == parameters.blocks) break;
    stash();
  }
  store();
}
