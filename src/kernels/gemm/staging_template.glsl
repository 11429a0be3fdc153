// Carries one step of the factor SIDE from memory through registers to shared memory.
//
// Neighbouring threads take neighbouring chunks along the factor's dense direction, the inner one.
// A thread keeps its place along that, and takes several outer places in passes. A chunk is made of
// pieces where the factor's vectors are shorter.

#if SIDE == 0
#define INNER_SIZE (OWN(ALONG_K_) != 0 ? TILE_K : OWN(TILE_))
#define OUTER_SIZE (OWN(ALONG_K_) != 0 ? OWN(TILE_) : TILE_K)
#define INNER_CHUNKS (INNER_SIZE / CHUNK)
#define OUTER_STEP (WORKGROUP_SIZE / INNER_CHUNKS)
#define PASSES ((OUTER_SIZE + OUTER_STEP - 1) / OUTER_STEP)
#define PIECES (CHUNK / OWN(VECTOR_WIDTH_))
#define INNER (gl_LocalInvocationIndex % INNER_CHUNKS * CHUNK)
#define OUTER(pass) (gl_LocalInvocationIndex / INNER_CHUNKS + (pass) * OUTER_STEP)
#define IS_IN_TILE(pass) (OUTER_SIZE % OUTER_STEP == 0 || OUTER(pass) < OUTER_SIZE)

void insert_piece(inout uvec4 chunk, int piece, const int bytes, uvec4 words) {
  if (bytes == 16) {
    chunk = words;
  } else {
    insert_bits(chunk, piece, bytes, words.xy);
  }
}
#endif

Place OWN(line_places_)[OWN(ALONG_K_) != 0 ? PASSES : PIECES];
uvec4 OWN(chunks_)[PASSES];

void OWN(prepare_)() {
  [[unroll]] for (int slot = 0; slot < OWN(line_places_).length(); ++slot) {
    const uint line = OWN(ALONG_K_) != 0 ? OUTER(slot) : INNER + slot * OWN(VECTOR_WIDTH_);
    OWN(line_places_)[slot] = OWN(locate_line_)(OWN(first_line_) + Index(line));
  }
}

void OWN(fetch_)(Index k) {
  [[unroll]] for (int pass = 0; pass < PASSES; ++pass) {
    uvec4 chunk = uvec4(0);
    if (IS_IN_TILE(pass)) {
      [[unroll]] for (int piece = 0; piece < PIECES; ++piece) {
        const bool along_k = OWN(ALONG_K_) != 0;
        const uint ahead = along_k ? INNER + piece * OWN(VECTOR_WIDTH_) : OUTER(pass);
        const uvec4 words =
            OWN(load_)(OWN(line_places_)[along_k ? pass : piece], k + Index(ahead), true);
        insert_piece(chunk, piece, OWN(VECTOR_WIDTH_) * SIZE(FACTOR), words);
      }
    }
    OWN(chunks_)[pass] = chunk;
  }
}

void OWN(stash_)(uint stage, Index k) {
  [[unroll]] for (int pass = 0; pass < PASSES; ++pass) {
    if (!IS_IN_TILE(pass)) continue;
    uvec4 chunk = OWN(chunks_)[pass];
    if (OWN(RAGGED_) != 0) chunk = keep_components(chunk, end_k - k - Index(INNER));
    if (OWN(ALONG_K_) != 0) {
      stash_chunk(SIDE, true, stage, OUTER(pass), INNER, chunk);
    } else {
      stash_chunk(SIDE, false, stage, INNER, OUTER(pass), chunk);
    }
  }
}
