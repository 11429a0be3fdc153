#include "kernels/window/resample.h"

#include <algorithm>

namespace hekla::kernels {
namespace {

constexpr int32_t kNoShift = -1;

// The cases in which PyTorch goes by the sizes alone, whatever the factor.
int32_t shift_of(Filter filter, int64_t input, int64_t output) {
  if (filter == Filter::Nearest && output == 2 * input) return 1;
  return (filter == Filter::Nearest || filter == Filter::Linear) && output == input ? 0 : kNoShift;
}

template <class Real>
void push_rule(gpu::Launch& launch, const Resampling& resampling, const Dims& inputs,
               const Dims& outputs) {
  const Filter filter = resampling.filter;
  gpu::FixedVector<Real, 3> scales;
  for (int axis = 0; axis < static_cast<int>(inputs.size()); ++axis) {
    scales.push_back(scale_of<Real>(resampling, axis, inputs[axis], outputs[axis]));
  }
  launch.define("PLACE", glsl_name(sizeof(Real) == 8 ? DType::Float64 : DType::Float32));
  for (const Real scale : scales) launch.push(scale);
  for (const Real scale : scales) launch.push<Real>(scale > 0 ? 1 / scale : 0);
  if (is_antialiased(filter)) return;
  launch.push<Real>(resampling.aligns_corners || filter == Filter::Nearest ? 0 : 0.5);
  for (size_t axis = 0; axis < inputs.size(); ++axis) {
    launch.push(shift_of(filter, inputs[axis], outputs[axis]));
  }
}

}  // namespace

void resample(Pass pass, const WindowOperands& operands, const Resampling& resampling) {
  if (operands.target.empty()) return;
  const bool is_forward = pass == Pass::Forward;
  const bool is_wide = is_antialiased(resampling.filter);
  const int taps = taps_of(resampling.filter);
  const Dims targets = axis_sizes(operands.target);
  const Dims sources = axis_sizes(operands.source);

  WindowLaunch window(is_wide ? "kernels/window/antialias.glsl" : "kernels/window/resample.glsl",
                      is_forward && taps == 1 ? Combine::Copy : Combine::Sum, pass, operands, 0,
                      is_forward && !is_wide ? 1 : operands.spread());
  window.launch().define("TAPS", taps);
  // PyTorch finds the nearest neighbour in float32, whatever the dtype.
  const bool is_double = taps > 1 && operands.target.dtype == DType::Float64;
  (is_double ? push_rule<double> : push_rule<float>)(window.launch(), resampling,
                                                     is_forward ? sources : targets,
                                                     is_forward ? targets : sources);

  double work = 1;
  for (size_t axis = 0; axis < targets.size(); ++axis) {
    const int64_t spread = is_forward && !is_wide ? 1 : divide_up(sources[axis], targets[axis]);
    work *= static_cast<double>(taps * spread);
  }
  window.dispatch(work);
}

}  // namespace hekla::kernels
