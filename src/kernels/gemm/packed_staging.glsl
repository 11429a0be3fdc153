// Carries one step of packed weights to shared memory, and decodes them on the way.
//
// A thread takes spans of 32 weights of one output, and its neighbours take the next outputs. With
// ALONG_K_1 the spans run along K, and otherwise across the result's columns.

// The kernel supplies this for a chunk of side 1, as it does stash_chunk.
void stash_weights(uint stage, uint line, uint k, float values[CHUNK]);

#define SPAN 32
#define TILE_OUTPUTS (ALONG_K_1 != 0 ? TILE_1 : TILE_K)
#define SPANS (TILE_1 * TILE_K / SPAN)
#define SPAN_PASSES ((SPANS + WORKGROUP_SIZE - 1) / WORKGROUP_SIZE)
#define SPAN_NUMBER(pass) (gl_LocalInvocationIndex + (pass) * WORKGROUP_SIZE)
#define SPAN_OUTPUT(pass) (SPAN_NUMBER(pass) % TILE_OUTPUTS)
#define SPAN_START(pass) (SPAN_NUMBER(pass) / TILE_OUTPUTS * SPAN)
#define HAS_SPAN(pass) (SPANS % WORKGROUP_SIZE == 0 || SPAN_NUMBER(pass) < SPANS)

// The output and the input of a weight, and whether it exists.
bool find_weight(const int pass, Index k, int place, out Index output_number,
                 out Index input_number) {
  output_number = (ALONG_K_1 != 0 ? first_line_1 : k) + Index(SPAN_OUTPUT(pass));
  input_number = (ALONG_K_1 != 0 ? k : first_line_1) + Index(SPAN_START(pass)) + place;
  return (ALONG_K_1 != 0 ? output_number : input_number) < parameters.line_count_1 &&
         (ALONG_K_1 != 0 ? input_number : output_number) < end_k;
}

void prepare_1() {}

#if RUN == SPAN
Run runs[SPAN_PASSES];

void fetch_1(Index k) {
  FOR(pass, SPAN_PASSES) {
    Index output_number;
    Index first;
    if (HAS_SPAN(pass) && find_weight(pass, k, 0, output_number, first)) {
      runs[pass] = fetch_run(parameters.weights, batch, output_number, first);
    }
  }
}
#else
void fetch_1(Index k) {}
#endif

void stash_span_chunk(const int pass, uint stage, int first, float values[CHUNK]) {
  const uint start = SPAN_START(pass) + first;
  stash_weights(stage, ALONG_K_1 != 0 ? SPAN_OUTPUT(pass) : start,
                ALONG_K_1 != 0 ? start : SPAN_OUTPUT(pass), values);
}

// For weights that are not in runs, and for the zeros beyond the last.
void stash_span_slowly(const int pass, uint stage, Index k) {
  [[dont_unroll]] for (int first = 0; first < SPAN; first += CHUNK) {
    float values[CHUNK];
    FOR(component, CHUNK) {
      values[component] = 0;
#if RUN == 1
      Index output_number;
      Index input_number;
      if (find_weight(pass, k, first + component, output_number, input_number)) {
        values[component] =
            weight_of(fetch_run(parameters.weights, batch, output_number, input_number), 0);
      }
#endif
    }
    stash_span_chunk(pass, stage, first, values);
  }
}

void stash_1(uint stage, Index k) {
  FOR(pass, SPAN_PASSES) {
    if (!HAS_SPAN(pass)) continue;
#if RUN == SPAN
    Index output_number;
    Index first;
    if (find_weight(pass, k, 0, output_number, first)) {
      FOR(chunk, SPAN / CHUNK) {
        float values[CHUNK];
        FOR(component, CHUNK) values[component] = weight_of(runs[pass], chunk * CHUNK + component);
        stash_span_chunk(pass, stage, chunk * CHUNK, values);
      }
      continue;
    }
#endif
    stash_span_slowly(pass, stage, k);
  }
}
