// The fast Fourier transform (FFT) of any length along one dimension.
#pragma once

#include <cstdint>

#include "kernels/core/view.h"

namespace hekla::kernels {

// Float32 or Float64 numbers. A complex signal's view is that of its real parts, and each imaginary
// part comes straight after.
struct Signal {
  View view;
  bool is_complex;
};

struct Transform {
  int dim;
  // A shorter input is the first half of a real signal's spectrum. A shorter output takes the first
  // values, and a real one the real parts.
  int64_t length;
  bool is_inverse;
  double scale;
};

// The output must not overlap the input.
void fft(const Transform& transform, const Signal& output, const Signal& input);

}  // namespace hekla::kernels
