// Pairs each position of a dense operand with the place in a table that CHOICES indices select.
//
// GATHER and REPLACE move vectors of VECTOR_WIDTH elements. LOCATE stores the place's offset in the
// dense operand. SUM, MINIMUM and MAXIMUM update the table atomically, and it then holds the value
// type. A thread takes ITEMS positions, and issues all the loads of one stage before those of the
// next. With LOCAL_CELLS, a workgroup takes several tiles of positions, and sums them in shared
// memory.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"
#include "kernels/gather/combine.glsl"

#define DENSE 0
#define TABLE 1
#define OPERANDS (2 + CHOICES)

DECLARE_INDEXER(Indexer, RANK, OPERANDS)

struct Parameters {
  uint64_t addresses[OPERANDS];
  Index sizes[CHOICES];
  Index strides[CHOICES];
  Index vectors;
  Index nowhere;  // What LOCATE stores for a bad index.
  Indexer indexer;
  int wraps;  // Whether a negative index counts from the end.
  int tiles;
  int copy_bits;
};
#include "gpu/compiler/parameters.glsl"

#if SIZE(ELEMENT) == 8
#define Word int64_t
#define WORD_BYTES 8
#else
#define Word int
#define WORD_BYTES 4
#endif
layout(buffer_reference, scalar, buffer_reference_align = WORD_BYTES) buffer WordCell {
  Word value;
};

#if ACTION == SUM && IS_FLOAT(ELEMENT)
layout(buffer_reference, scalar, buffer_reference_align = WORD_BYTES) buffer FloatCell {
  Value value;
};
void update(uint64_t address, Value value) { atomicAdd(FloatCell(address).value, value); }
#elif ACTION == SUM
void update(uint64_t address, Value value) { atomicAdd(WordCell(address).value, value); }
#elif ACTION == MINIMUM || ACTION == MAXIMUM
#if IS_SAME(ELEMENT, f64)
#define TO_WORD doubleBitsToInt64
#define FROM_WORD int64BitsToDouble
#elif IS_FLOAT(ELEMENT)
#define TO_WORD floatBitsToInt
#define FROM_WORD intBitsToFloat
#else
#define TO_WORD Word
#define FROM_WORD Word
#endif

// An extreme only moves one way, so a stale read that needs no change is safe, and most are such.
void update(uint64_t address, Value value) {
  Word held = WordCell(address).value;
  for (;;) {
    const Word wanted = TO_WORD(combine(FROM_WORD(held), value));
    if (wanted == held) return;
    const Word found = atomicCompSwap(WordCell(address).value, held, wanted);
    if (found == held) return;
    held = found;
  }
}
#endif

#ifdef LOCAL_CELLS
#include "kernels/gather/local_sums.glsl"
#endif

void visit(Index tile) {
  const Index first = tile * (WORKGROUP_SIZE * ITEMS) + Index(gl_LocalInvocationIndex);
  const uint64_t dense = parameters.addresses[DENSE];
  const uint64_t table = parameters.addresses[TABLE];
  Index offsets[ITEMS][OPERANDS];
  int64_t indices[ITEMS][CHOICES];
  uvec4 words[ITEMS];
  bool is_valid[ITEMS];

  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    const Index vector = min(first + item * WORKGROUP_SIZE, parameters.vectors - 1);
    locate(parameters.indexer, vector * VECTOR_WIDTH, offsets[item]);
    [[unroll]] for (int choice = 0; choice < CHOICES; ++choice) {
      indices[item][choice] =
          LOAD(CHOICE, parameters.addresses[2 + choice], offsets[item][2 + choice]);
    }
    if (ACTION < GATHER)
      words[item] = LOAD_VECTOR(ELEMENT, VECTOR_WIDTH, dense, offsets[item][DENSE]);
  }

  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    is_valid[item] = true;
    [[unroll]] for (int choice = 0; choice < CHOICES; ++choice) {
      const int64_t given = indices[item][choice];
      const int64_t size = parameters.sizes[choice];
      const int64_t index = given < 0 && parameters.wraps != 0 ? given + size : given;
      if (uint64_t(index) >= uint64_t(size)) {
        report_fault(FAULT_INDEX, given, size);
        is_valid[item] = false;
      }
      offsets[item][TABLE] += Index(index) * parameters.strides[choice];
    }
    if (ACTION == GATHER) words[item] = uvec4(0);
    if (ACTION == GATHER && is_valid[item]) {
      words[item] = LOAD_VECTOR(ELEMENT, VECTOR_WIDTH, table, offsets[item][TABLE]);
    }
  }

  [[unroll]] for (int item = 0; item < ITEMS; ++item) {
    const Index place = is_valid[item] ? offsets[item][TABLE] : parameters.nowhere;
    if (first + item * WORKGROUP_SIZE < parameters.vectors &&
        (is_valid[item] || ACTION >= GATHER)) {
#if ACTION == LOCATE
      STORE(ELEMENT, dense, offsets[item][DENSE], place);
#elif ACTION == GATHER
      STORE_VECTOR(ELEMENT, VECTOR_WIDTH, dense, offsets[item][DENSE], words[item]);
#elif ACTION == REPLACE
      STORE_VECTOR(ELEMENT, VECTOR_WIDTH, table, place, words[item]);
#elif defined(LOCAL_CELLS)
      add_locally(place, COMPONENT(ELEMENT, words[item], 0));
#else
      update(table + uint64_t(place) * WORD_BYTES, COMPONENT(ELEMENT, words[item], 0));
#endif
    }
  }
}

void main() {
#ifdef LOCAL_CELLS
  clear_local_sums();
  for (int tile = 0; tile < parameters.tiles; ++tile) {
    visit(Index(group_index()) * parameters.tiles + tile);
  }
  flush_local_sums(parameters.addresses[TABLE]);
#else
  visit(Index(group_index()));
#endif
}
