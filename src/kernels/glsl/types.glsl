// Typed access to memory through addresses.
//
// A dtype is one of the tokens bool8, u8, i8, i16, i32, i64, f16, bf16, f32 and f64. Its values are
// held in VALUE_TYPE(T): int, int64_t, float or double. Conversions are those of PyTorch's CPU.
//
//   LOAD(T, base, index)             the element at `index`, which may be negative or 64-bit
//   STORE(T, base, index, value)     converts any value type or bool to T, and stores it
//   CONVERT(T, value)                what LOAD would give after that STORE
//   FROM_BITS(T, bits)               a uint64_t parameter made by Scalar::bits
//   SIZE(T), WIDEST_VECTOR(T), IS_FLOAT(T), IS_SAME(A, B)   also usable in #if
//
// A vector is `count` consecutive elements in a uvec4: a power of two, at most 16 bytes, and
// aligned to its own size.
//
//   LOAD_VECTOR(T, count, base, index), STORE_VECTOR(T, count, base, index, words)
//   COMPONENT(T, words, component)
//   SET_COMPONENT(T, words, component, value)   needs words that began as zero

// In #if, glslang pastes tokens only while it expands a macro's argument.
#define EXPANDED(tokens) tokens
#define PASTE_TOKENS(first, second) first##second
#define PASTE(first, second) PASTE_TOKENS(first, second)

#define TYPE_FACTS_bool8(PICK) PICK(0, 1, int)
#define TYPE_FACTS_u8(PICK) PICK(1, 1, int)
#define TYPE_FACTS_i8(PICK) PICK(2, 1, int)
#define TYPE_FACTS_i16(PICK) PICK(3, 2, int)
#define TYPE_FACTS_i32(PICK) PICK(4, 4, int)
#define TYPE_FACTS_i64(PICK) PICK(5, 8, int64_t)
#define TYPE_FACTS_f16(PICK) PICK(6, 2, float)
#define TYPE_FACTS_bf16(PICK) PICK(7, 2, float)
#define TYPE_FACTS_f32(PICK) PICK(8, 4, float)
#define TYPE_FACTS_f64(PICK) PICK(9, 8, double)
#define PICK_NUMBER(number, size, value) number
#define PICK_SIZE(number, size, value) size
#define PICK_VALUE(number, size, value) value

#define TYPE_NUMBER(T) EXPANDED(PASTE(TYPE_FACTS_, T)(PICK_NUMBER))
#define SIZE(T) EXPANDED(PASTE(TYPE_FACTS_, T)(PICK_SIZE))
#define VALUE_TYPE(T) PASTE(TYPE_FACTS_, T)(PICK_VALUE)
#define WIDEST_VECTOR(T) (16 / SIZE(T))
#define IS_FLOAT(T) (TYPE_NUMBER(T) >= 6)
#define IS_SAME(A, B) (TYPE_NUMBER(A) == TYPE_NUMBER(B))

// Indexing a buffer reference wraps at 4 GiB on some drivers, so bytes are added to the address.
#define ADDRESS(T, base, index) ((base) + uint64_t(int64_t(index) * SIZE(T)))

#define CONVERT(T, value) PASTE(convert_, T)(value)
#define COMPONENT(T, words, component) PASTE(component_, T)(words, uint(component))
#define SET_COMPONENT(T, words, component, value) \
  insert_bits(words, uint(component), SIZE(T), PASTE(encode_, T)(value))
#define LOAD_VECTOR(T, count, base, index) load_words(ADDRESS(T, base, index), (count) * SIZE(T))
#define STORE_VECTOR(T, count, base, index, words) \
  store_words(ADDRESS(T, base, index), (count) * SIZE(T), words)
#define LOAD(T, base, index) COMPONENT(T, PASTE(load_bytes_, SIZE(T))(ADDRESS(T, base, index)), 0)
#define STORE(T, base, index, value) \
  PASTE(store_bytes_, SIZE(T))(ADDRESS(T, base, index), PASTE(encode_, T)(value))
#define FROM_BITS(T, bits) PASTE(from_bits_, VALUE_TYPE(T))(bits)

layout(buffer_reference, scalar, buffer_reference_align = 1) buffer Bytes1 { uint8_t bits; };
layout(buffer_reference, scalar, buffer_reference_align = 2) buffer Bytes2 { uint16_t bits; };
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer Bytes4 { uint bits; };
layout(buffer_reference, scalar, buffer_reference_align = 8) buffer Bytes8 { uvec2 bits; };
layout(buffer_reference, scalar, buffer_reference_align = 16) buffer Bytes16 { uvec4 bits; };

uvec4 load_bytes_1(uint64_t address) { return uvec4(uint(Bytes1(address).bits), 0, 0, 0); }
uvec4 load_bytes_2(uint64_t address) { return uvec4(uint(Bytes2(address).bits), 0, 0, 0); }
uvec4 load_bytes_4(uint64_t address) { return uvec4(Bytes4(address).bits, 0, 0, 0); }
uvec4 load_bytes_8(uint64_t address) { return uvec4(Bytes8(address).bits, 0, 0); }
void store_bytes_1(uint64_t address, uvec2 bits) { Bytes1(address).bits = uint8_t(bits.x); }
void store_bytes_2(uint64_t address, uvec2 bits) { Bytes2(address).bits = uint16_t(bits.x); }
void store_bytes_4(uint64_t address, uvec2 bits) { Bytes4(address).bits = bits.x; }
void store_bytes_8(uint64_t address, uvec2 bits) { Bytes8(address).bits = bits; }

uvec4 load_words(uint64_t address, const int bytes) {
  if (bytes == 16) return Bytes16(address).bits;
  if (bytes == 8) return load_bytes_8(address);
  if (bytes == 4) return load_bytes_4(address);
  return bytes == 2 ? load_bytes_2(address) : load_bytes_1(address);
}

void store_words(uint64_t address, const int bytes, uvec4 words) {
  if (bytes == 16) {
    Bytes16(address).bits = words;
  } else if (bytes == 8) {
    store_bytes_8(address, words.xy);
  } else if (bytes == 4) {
    store_bytes_4(address, words.xy);
  } else if (bytes == 2) {
    store_bytes_2(address, words.xy);
  } else {
    store_bytes_1(address, words.xy);
  }
}

void insert_bits(inout uvec4 words, uint component, const uint size, uvec2 bits) {
  if (size == 8) {
    words[component * 2 & 3] = bits.x;
    words[component * 2 + 1 & 3] = bits.y;
  } else {
    words[component * size >> 2 & 3] |= bits.x << (component * size & 3) * 8;
  }
}

int component_u8(uvec4 words, uint component) {
  return int(words[component >> 2] >> (component & 3) * 8 & 0xffu);
}
int component_bool8(uvec4 words, uint component) {
  return int(component_u8(words, component) != 0);
}
int component_i8(uvec4 words, uint component) {
  return int(words[component >> 2] << 24 - (component & 3) * 8) >> 24;
}
int component_i16(uvec4 words, uint component) {
  return int(words[component >> 1] << 16 - (component & 1) * 16) >> 16;
}
int component_i32(uvec4 words, uint component) { return int(words[component]); }
int64_t component_i64(uvec4 words, uint component) {
  return int64_t(pack64(component == 0 ? words.xy : words.zw));
}
float component_f16(uvec4 words, uint component) {
  return unpackHalf2x16(words[component >> 1])[component & 1];
}
float component_f32(uvec4 words, uint component) { return uintBitsToFloat(words[component]); }
float component_bf16(uvec4 words, uint component) {
  const uint word = words[component >> 1];
  return uintBitsToFloat((component & 1) == 0 ? word << 16 : word & 0xffff0000u);
}

int from_bits_int(uint64_t bits) { return int(uint(bits)); }
int64_t from_bits_int64_t(uint64_t bits) { return int64_t(bits); }
float from_bits_float(uint64_t bits) { return uintBitsToFloat(uint(bits)); }

// Drivers that round to even fuse no product with a sum unless they are asked to.
int multiply_add(int left, int right, int sum) { return left * right + sum; }
int64_t multiply_add(int64_t left, int64_t right, int64_t sum) { return left * right + sum; }
float multiply_add(float left, float right, float sum) { return fma(left, right, sum); }

// Drivers may assume that no value is NaN or subnormal, so these look at the bits.
bool is_nan(int value) { return false; }
bool is_nan(int64_t value) { return false; }
bool is_nan(float value) { return (floatBitsToUint(value) & 0x7fffffffu) > 0x7f800000u; }
bool is_nonzero(bool value) { return value; }
bool is_nonzero(int value) { return value != 0; }
bool is_nonzero(int64_t value) { return value != 0; }
bool is_nonzero(float value) { return floatBitsToUint(value) << 1 != 0; }

// A float that an integer type cannot hold gives that type's lowest value, as on x86.
int convert_i32(bool value) { return int(value); }
int convert_i32(int value) { return value; }
int convert_i32(int64_t value) { return int(value); }
int convert_i32(float value) { return abs(value) < 2147483648.0 ? int(value) : int(0x80000000u); }
int64_t convert_i64(bool value) { return int64_t(int(value)); }
int64_t convert_i64(int value) { return int64_t(value); }
int64_t convert_i64(int64_t value) { return value; }
int64_t convert_i64(float value) {
  return abs(value) < 9223372036854775808.0 ? int64_t(value) : int64_t(0x8000000000000000ul);
}

double multiply_add(double left, double right, double sum) { return fma(left, right, sum); }
double component_f64(uvec4 words, uint component) {
  return int64BitsToDouble(component_i64(words, component));
}
double from_bits_double(uint64_t bits) { return uint64BitsToDouble(bits); }
bool is_nan(double value) { return doubleBitsToUint64(value) << 1 > 0xffe0000000000000ul; }
bool is_nonzero(double value) { return doubleBitsToUint64(value) << 1 != 0; }
int convert_i32(double value) {
  return abs(value) < 2147483648.0lf ? int(value) : int(0x80000000u);
}
int64_t convert_i64(double value) {
  return abs(value) < 9223372036854775808.0lf ? int64_t(value) : int64_t(0x8000000000000000ul);
}

// The quickest way that rounds to even on this device: see gpu::HalfRounding.
uint half_bits(float value) {
#if HALF_ROUNDING == 0
  return packHalf2x16(vec2(value, 0));
#elif HALF_ROUNDING == 1
  return float16BitsToUint16(float16_t(value));
#else
  const uint magnitude = floatBitsToUint(value) & 0x7fffffffu;
  // Beside a half, a float's last place is that of a subnormal float16.
  const uint subnormal = floatBitsToUint(abs(value) + 0.5) - floatBitsToUint(0.5);
  const uint normal = min(magnitude - (112u << 23) + 0xfffu + (magnitude >> 13 & 1) >> 13, 0x7c00u);
  const uint rounded = magnitude < 113u << 23 ? subnormal : normal;
  return floatBitsToUint(value) >> 16 & 0x8000u | (is_nan(value) ? 0x7e00u : rounded);
#endif
}

// Hides a value from the driver's optimiser, which cannot know that dispatches have one dimension.
#define OPAQUE(bits) ((bits) | gl_WorkGroupID.z)

// Drivers drop a conversion to float16 and back.
float round_to_half(float value) { return unpackHalf2x16(OPAQUE(half_bits(value))).x; }

uint bfloat_bits(float value) {
  const uint bits = floatBitsToUint(value);
  return is_nan(value) ? 0x7fc0u : bits + 0x7fffu + (bits >> 16 & 1) >> 16;
}

#define DEFINE_CONVERSIONS(From)                                                              \
  int convert_bool8(From value) { return int(is_nonzero(value)); }                            \
  int convert_u8(From value) { return int(convert_i64(value)) & 0xff; }                       \
  int convert_i8(From value) { return convert_i32(value) << 24 >> 24; }                       \
  int convert_i16(From value) { return convert_i32(value) << 16 >> 16; }                      \
  float convert_f16(From value) { return round_to_half(float(value)); }                       \
  float convert_bf16(From value) { return uintBitsToFloat(bfloat_bits(float(value)) << 16); } \
  float convert_f32(From value) { return float(value); }                                      \
  uvec2 encode_bool8(From value) { return uvec2(convert_bool8(value), 0); }                   \
  uvec2 encode_u8(From value) { return uvec2(convert_u8(value), 0); }                         \
  uvec2 encode_i8(From value) { return uvec2(convert_i32(value) & 0xff, 0); }                 \
  uvec2 encode_i16(From value) { return uvec2(convert_i32(value) & 0xffff, 0); }              \
  uvec2 encode_i32(From value) { return uvec2(convert_i32(value), 0); }                       \
  uvec2 encode_i64(From value) { return unpack32(uint64_t(convert_i64(value))); }             \
  uvec2 encode_f16(From value) { return uvec2(half_bits(float(value)), 0); }                  \
  uvec2 encode_bf16(From value) { return uvec2(bfloat_bits(float(value)), 0); }               \
  uvec2 encode_f32(From value) { return uvec2(floatBitsToUint(float(value)), 0); }

#define DEFINE_DOUBLE_CONVERSIONS(From)                    \
  double convert_f64(From value) { return double(value); } \
  uvec2 encode_f64(From value) { return unpack32(doubleBitsToUint64(double(value))); }

DEFINE_CONVERSIONS(bool)
DEFINE_CONVERSIONS(int)
DEFINE_CONVERSIONS(int64_t)
DEFINE_CONVERSIONS(float)
DEFINE_CONVERSIONS(double)
DEFINE_DOUBLE_CONVERSIONS(bool)
DEFINE_DOUBLE_CONVERSIONS(int)
DEFINE_DOUBLE_CONVERSIONS(int64_t)
DEFINE_DOUBLE_CONVERSIONS(float)
DEFINE_DOUBLE_CONVERSIONS(double)
