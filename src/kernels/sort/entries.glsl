// What the sorting kernels share: entries, which are values of the dtype TYPE with their positions
// in the input, and keys, which are unsigned integers in the same order as the values.
//
// Values are moved as bits, which keeps the sign of zero and the payload of NaN.

#include "kernels/glsl/rows.glsl"
#include "kernels/glsl/types.glsl"

DECLARE_ROWS(RANK, 4)

#define ENTRY_PARAMETERS                                             \
  uint64_t from_values;                                              \
  uint64_t from_positions; /* Null while they are still in order. */ \
  uint64_t to_values;                                                \
  uint64_t to_positions;                                             \
  uint64_t flipped_bits; /* All of them for a descending sort. */    \
  Divisor parts;                                                     \
  Rows rows;

#if IS_WIDE
#define Key uint64_t
#else
#define Key uint
#endif

Key load_bits(uint64_t base, Index offset) {
  return Key(pack64(LOAD_VECTOR(TYPE, 1, base, offset).xy));
}

void store_bits(uint64_t base, Index offset, Key bits) {
  STORE_VECTOR(TYPE, 1, base, offset, uvec4(unpack32(uint64_t(bits)), 0, 0));
}

Key ascending_key(Key bits) {
  if (IS_SAME(TYPE, bool8)) return Key(bits != 0);
  if (IS_SAME(TYPE, u8)) return bits;
  const Key sign_bit = Key(1) << SIZE(TYPE) * 8 - 1;
  if (!IS_FLOAT(TYPE)) return bits ^ sign_bit;
  const int fraction_bits =
      IS_SAME(TYPE, f16) ? 10 : (IS_SAME(TYPE, bf16) ? 7 : (IS_WIDE == 1 ? 52 : 23));
  const Key infinity = sign_bit - (Key(1) << fraction_bits);
  const Key magnitude = bits & sign_bit - 1;
  if (magnitude > infinity) return ~Key(0);
  return (bits & sign_bit) != 0 ? sign_bit - magnitude : sign_bit + magnitude;
}

#define KEY_OF(bits) (ascending_key(bits) ^ Key(parameters.flipped_bits))

// These take a row's offsets, and an index along it.
#define OFFSET(operand, offsets, index) \
  (offsets[operand] + (index) * parameters.rows.steps[operand])
#define LOAD_VALUE(offsets, index) load_bits(parameters.from_values, OFFSET(0, offsets, index))
#define LOAD_POSITION(offsets, index) \
  (parameters.from_positions == 0     \
       ? int(index)                   \
       : LOAD(i32, parameters.from_positions, OFFSET(1, offsets, index)))
#define STORE_VALUE(offsets, index, bits) \
  store_bits(parameters.to_values, OFFSET(2, offsets, index), bits)
#define STORE_POSITION(offsets, index, position) \
  STORE(POSITION_TYPE, parameters.to_positions, OFFSET(3, offsets, index), position)
