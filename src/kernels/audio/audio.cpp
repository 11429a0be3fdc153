#include "kernels/audio/audio.h"

#include <algorithm>

#include "gpu/launch.h"

namespace hekla::kernels {
namespace {

// A thread's steps in one launch, each of which waits for the last.
constexpr int64_t kMostSteps = 1 << 14;
// A step that waits for memory takes as long as this much arithmetic.
constexpr double kOperationsPerWait = 4e5;

}  // namespace

void filter_recursively(const View& output, const View& input, const View& feedback) {
  if (input.empty()) return;
  gpu::Device& device = input.device();
  const int threads = device.capabilities().subgroup_size;
  const int64_t rows = input.sizes[0] * input.sizes[1];
  const int64_t samples = input.sizes[2];
  const int64_t order = feedback.sizes[1];
  const int64_t kept = power_above(std::max<int64_t>(order, 2));
  constexpr int64_t kMostUnrolled = 32;
  const int64_t step = kept > kMostUnrolled ? divide_up(kMostSteps, kept) : kMostSteps;
  for (int64_t first = 0; first < samples; first += step) {
    const int64_t end = std::min(first + step, samples);
    gpu::Launch launch(device, "kernels/audio/recursive_filter.glsl", threads);
    launch.define("TYPE", glsl_name(input.dtype))
        .define("KEPT", kept)
        .define("UNROLLS", kept <= kMostUnrolled)
        .writes(output)
        .reads(input)
        .reads(feedback);
    for (const int64_t number : {rows, input.sizes[1], samples, order, first, end})
      launch.push(number);
    launch.computes(end - first, kOperationsPerWait + static_cast<double>(2 * rows * kept))
        .dispatch(divide_up(rows, threads));
  }
}

void align(const View& path, const View& scores, const View& labels) {
  const int64_t frames = scores.sizes[0];
  const int64_t states = scores.sizes[1];
  const Temporary state(path.device(), DType::Int64, {1});
  const auto run = [&](bool goes_back, int64_t first, int64_t end) {
    gpu::Launch launch(path.device(), "kernels/audio/viterbi.glsl");
    launch.define("TYPE", glsl_name(scores.dtype))
        .define("GOES_BACK", goes_back)
        .writes(scores)
        .reads(labels)
        .writes(path)
        .writes(state.view());
    for (const int64_t number : {frames, states, first, end}) launch.push(number);
    launch.computes(end - first, kOperationsPerWait).dispatch(1);
  };
  const int64_t step = divide_up(kMostSteps, 1 + divide_up(states, gpu::kDefaultWorkgroupSize));
  for (int64_t first = 0; first < frames; first += step)
    run(false, first, std::min(first + step, frames));
  for (int64_t end = frames; end > 0; end -= step) run(true, std::max<int64_t>(end - step, 0), end);
}

}  // namespace hekla::kernels
