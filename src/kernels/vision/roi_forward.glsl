// The forward pass of region pooling, with a thread for each bin. See roi.glsl.

#include "kernels/vision/roi.glsl"

Index plane;

Real pixel(int component, int row, int column) {
  return LOAD(ELEMENT, parameters.picture,
              plane + component * parameters.picture_strides[1] +
                  row * parameters.picture_strides[2] + column * parameters.picture_strides[3]);
}

Real results[VECTOR_WIDTH];
int winners[VECTOR_WIDTH];

void align(Span rows, Span columns, ivec2 bin) {
  const ivec2 down = samples_between(rows, bin[0], -1, picture_size(0));
  const ivec2 across = samples_between(columns, bin[1], -1, picture_size(1));
  for (int row = down[0]; row < down[1]; ++row) {
    const Sample y = sample_at(rows, bin[0], row, 0);
    for (int column = across[0]; y.is_inside && column < across[1]; ++column) {
      const Sample x = sample_at(columns, bin[1], column, 1);
      if (!x.is_inside) continue;
      [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
        results[component] +=
            mix(mix(pixel(component, y.low, x.low), pixel(component, y.low, x.high), x.fraction),
                mix(pixel(component, y.high, x.low), pixel(component, y.high, x.high), x.fraction),
                y.fraction);
      }
    }
  }
  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component)
    results[component] /= sample_count(rows, columns);
}

void pool(ivec2 down, ivec2 across) {
  if (down[0] >= down[1] || across[0] >= across[1]) return;
  [[unroll]] for (int component = 0; METHOD == MAXIMUM && component < VECTOR_WIDTH; ++component) {
    results[component] = uintBitsToFloat(0xff7fffffu);
  }
  for (int row = down[0]; row < down[1]; ++row) {
    for (int column = across[0]; column < across[1]; ++column) {
      [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
        const Real value = pixel(component, row, column);
        if (METHOD == AVERAGE) {
          results[component] += value;
        } else if (value > results[component]) {
          results[component] = value;
          winners[component] = row * picture_size(1) + column;
        }
      }
    }
  }
  if (METHOD == AVERAGE) results[0] /= Real(down[1] - down[0]) * (across[1] - across[0]);
}

void main() {
  Index region = Index(group_index()) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  ivec2 bin;
  bin[1] = int(peel(region, parameters.bins[1]));
  bin[0] = int(peel(region, parameters.bins[0]));
  const Index channel = peel(region, parameters.groups) * VECTOR_WIDTH;
  if (region >= parameters.region_count) return;
  const int64_t number = convert_i64(region_field(region, 0));
  const bool has_picture = number >= 0 && number < parameters.picture_sizes[0];
  const Index source =
      BY_POSITION == 1 ? (channel * bin_count(0) + bin[0]) * bin_count(1) + bin[1] : channel;
  plane = Index(number) * parameters.picture_strides[0] + source * parameters.picture_strides[1];

  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
    results[component] = 0;
    winners[component] = BY_POSITION == 1 ? int(source) : -1;
  }
  const Span rows = span_of(region, 0);
  const Span columns = span_of(region, 1);
  if (!has_picture) {
    report_fault(FAULT_INDEX, number, parameters.picture_sizes[0]);
  } else if (METHOD == ALIGN) {
    align(rows, columns, bin);
  } else {
    pool(pixels_of(rows, bin[0], 0), pixels_of(columns, bin[1], 1));
  }
  [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
    const Index offset = region * parameters.pooled_strides[0] +
                         (channel + component) * parameters.pooled_strides[1] +
                         bin[0] * bin_count(1) + bin[1];
    STORE(ELEMENT, parameters.pooled, offset, results[component]);
    if (METHOD == MAXIMUM || BY_POSITION == 1)
      STORE(i32, parameters.choices, offset, winners[component]);
  }
}
