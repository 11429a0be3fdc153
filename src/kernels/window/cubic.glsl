// Keys' cubic convolution kernel, at a distance of at most 2. `sharpness` is his a.
Real cubic_weight(Real span, Real sharpness) {
  if (span <= 1) return ((sharpness + 2) * span - (sharpness + 3)) * span * span + 1;
  return (((span - 5) * span + 8) * span - 4) * sharpness;
}
