// A strided transposed convolution as one gemm, or two for each axis. Each block of the target, one
// stride long, is a row of the result, and each phase of the stride has columns of its own. Views
// are grouped.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/conv/geometry.h"
#include "kernels/conv/layout/packing.h"

namespace hekla::kernels {

// Whether that should be quicker than a convolution for each of the phases.
bool prefers_joined_phases(const Convolution& geometry, const View& target, const View& weight,
                           int64_t phases);

// `bias` has the target's shape.
void join_phases(const Convolution& geometry, const View& target, Packable& source,
                 const View& weight, const std::optional<View>& bias, Precision precision);

}  // namespace hekla::kernels
