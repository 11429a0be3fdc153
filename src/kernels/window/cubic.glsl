// Keys' cubic convolution kernel, at a distance of at most 2. `sharpness` is his a.
Real cubic_weight(Real span, Real sharpness) {
  if (span <= 1) return ((sharpness + 2) * span - (sharpness + 3)) * span * span + 1;
  return (((span - 5) * span + 8) * span - 4) * sharpness;
}

// Its derivative by the distance.
Real cubic_slope(Real span, Real sharpness) {
  if (span <= 1) return (3 * (sharpness + 2) * span - 2 * (sharpness + 3)) * span;
  return ((3 * span - 10) * span + 8) * sharpness;
}
