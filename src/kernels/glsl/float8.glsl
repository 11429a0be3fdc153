// The value of an 8-bit float.
//
// A format is given by its fraction bits, its bias, and the codes of its largest finite value, of
// what overflows and of NaN. Where NaN has the code of negative zero, zero has no sign.

float float8_value(uint code, int fraction_bits, int bias, int largest, int overflow, int nan) {
  const int magnitude = int(code & 0x7f);
  const float normal = intBitsToFloat((magnitude << 23 - fraction_bits) + (127 - bias << 23));
  // A subnormal has no leading one, and twice the step. That is the smaller only for those.
  uint bits = floatBitsToUint(min(normal, fma(normal, 2, -intBitsToFloat(128 - bias << 23))));
  if (magnitude > largest)
    bits = magnitude == overflow && overflow != nan ? 0x7f800000u : 0x7fc00000u;
  return uintBitsToFloat(nan == 0x80 && code == 0x80 ? 0x7fc00000u : bits | code >> 7 << 31);
}
