#include "kernels/fourier/fourier.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "gpu/launch.h"
#include "kernels/rows.h"
#include "kernels/scalar.h"

namespace hekla::kernels {
namespace {

// Two copies of a workgroup's values and a table of roots fit 32 KiB of shared memory.
constexpr int64_t kSharedBytesPerCopy = 8192;
// A step costs each value as many products as its radix. Past this, Bluestein's method is cheaper.
constexpr int64_t kLargestPrime = 127;
// One of several passes leaves room for neighbouring jobs, whose loads then coalesce.
constexpr int64_t kLargestPassRadix = 128;
constexpr int kStepBits = 8;
constexpr int kMostSteps = 8;

// The SOURCE values of pass.glsl.
enum class Source : uint8_t { Values, HalfSpectrum, Chirp };

// What the first pass does as it loads, and the last as it stores.
struct Ends {
  Source source = Source::Values;
  int64_t chirp_length = 0;
  bool chirps_input = false;
  bool chirps_output = false;
  bool chirp_is_inverse = false;
  gpu::Range weights{};  // Multiplies each row of the output.
};

// Dense complex rows, which are otherwise shaped like `like`.
class Scratch {
 public:
  Scratch(const View& like, int dim, int64_t length)
      : storage_(like.device(), like.dtype, sizes_for(like, dim, length)), dim_(dim) {}

  [[nodiscard]] Signal signal() const {
    const View parts = storage_.view().select(storage_.view().rank() - 1, 0);
    return {parts.transpose(dim_, parts.rank() - 1), true};
  }

 private:
  static Dims sizes_for(const View& like, int dim, int64_t length) {
    Dims sizes = like.transpose(dim, like.rank() - 1).sizes;
    sizes.back() = length;
    sizes.push_back(2);
    return sizes;
  }

  Temporary storage_;
  int dim_;
};

gpu::Range range_of(const Signal& signal) {
  gpu::Range range = signal.view;
  if (signal.is_complex) range.end += size_of(signal.view.dtype);
  return range;
}

// The radices of the steps that make up `length`, or nothing if it has a large prime factor.
std::optional<Dims> radices_of(int64_t length) {
  Dims radices;
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (int64_t prime = 2; prime <= kLargestPrime && length > 1; ++prime) {
    for (; length % prime == 0; length /= prime) radices.push_back(prime);
  }
  return length == 1 ? std::optional(radices) : std::nullopt;
}

int64_t capacity_of(DType dtype) { return kSharedBytesPerCopy / (2 * size_of(dtype)); }

// One pass of Stockham's method. Earlier passes have covered the factor `done` of the length.
void run_pass(const Transform& transform, const Signal& output, const Signal& input,
              const Dims& steps, int64_t done, const Ends& ends) {
  const DType dtype = input.view.dtype;
  const int dim = transform.dim;
  const int64_t radix = product(steps);
  const bool is_first = done == 1;
  const bool is_last = done * radix == transform.length;
  const Rows rows({&input.view, &output.view}, dim);
  const int64_t jobs = rows.count() * (transform.length / radix);
  // Few jobs are spread over more cores.
  const int64_t group_jobs = std::min(
      capacity_of(dtype) / radix, std::max(divide_up(gpu::kDefaultWorkgroupSize, radix),
                                           jobs / output.view.device().capabilities().core_count));
  const IndexWidth width(std::max({input.view.extent(), output.view.extent(), 2 * jobs * radix}));
  const auto is_dense_along_job = [&](int operand) {
    const int64_t neighbour = rows.batch.rank() > 0 ? rows.batch.strides[operand][0] : 0;
    return is_first && is_last && (neighbour == 0 || rows.steps[operand] <= neighbour);
  };
  uint64_t step_bits = 0;
  for (size_t step = 0; step < steps.size(); ++step) {
    step_bits |= static_cast<uint64_t>(steps[step]) << (step * kStepBits);
  }

  gpu::Launch launch(output.view.device(), "kernels/fourier/pass.glsl");
  width.define(launch);
  launch.define("PART", glsl_name(dtype))
      .define("CAPACITY", capacity_of(dtype))
      .define("RANK", rows.batch.kernel_rank())
      .define("SOURCE", static_cast<int>(is_first ? ends.source : Source::Values))
      .define("INPUT_PARTS", input.is_complex ? 2 : 1)
      .define("OUTPUT_PARTS", output.is_complex ? 2 : 1)
      .define("CHIRPS_INPUT", is_first && ends.chirps_input)
      .define("CHIRPS_OUTPUT", is_last && ends.chirps_output)
      .define("WEIGHTED", is_last && !ends.weights.empty())
      .reads(range_of(input))
      .writes(range_of(output))
      .reads(is_last ? ends.weights : gpu::Range{})
      .push(Scalar(is_last ? transform.scale : 1.0).bits(dtype))
      .push(step_bits)
      .computes(16.0 * static_cast<double>(jobs * radix) * static_cast<double>(steps.size() + 4));
  for (const int64_t value : {jobs, transform.length, output.view.sizes[dim], ends.chirp_length}) {
    width.push(launch, value);
  }
  for (const int64_t value : {transform.length / radix, done}) width.push_divisor(launch, value);
  rows.push(launch, width);
  launch.push(static_cast<uint32_t>(radix))
      .push(static_cast<uint32_t>(group_jobs))
      .push<uint32_t>(is_dense_along_job(0) ? 1 : 0)
      .push<uint32_t>(is_dense_along_job(1) || (is_first && !is_last) ? 1 : 0)
      .push<int32_t>(transform.is_inverse ? 1 : -1)
      .push<int32_t>(ends.chirp_is_inverse ? 1 : -1)
      .dispatch(divide_up(jobs, group_jobs));
}

void run_passes(const Transform& transform, const Signal& output, const Signal& input,
                const Ends& ends) {
  const Dims radices = radices_of(transform.length).value_or(Dims{});
  const int64_t capacity = capacity_of(input.view.dtype);
  const int64_t most = transform.length <= capacity ? capacity : kLargestPassRadix;
  std::array<std::optional<Scratch>, 2> scratch;
  Signal source = input;
  size_t next = 0;
  int64_t done = 1;
  for (size_t pass = 0; pass == 0 || next < radices.size(); ++pass) {
    Dims steps;
    while (next < radices.size() && product(steps) * radices[next] <= most &&
           steps.size() < kMostSteps) {
      steps.push_back(radices[next++]);
    }
    Signal target = output;
    if (next < radices.size()) {
      std::optional<Scratch>& between = scratch[pass % 2];
      if (!between) between.emplace(output.view, transform.dim, transform.length);
      target = between->signal();
    }
    run_pass(transform, target, source, steps, done, ends);
    done *= product(steps);
    source = target;
  }
}

// Bluestein's method: between two multiplications by a chirp, the transform is a convolution, which
// transforms of any longer length can compute.
void convolve_with_chirp(const Transform& transform, const Signal& output, const Signal& input,
                         Source source) {
  const int dim = transform.dim;
  const auto padded =
      static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * transform.length)));
  const Ends ends{.chirp_length = transform.length, .chirp_is_inverse = transform.is_inverse};

  View one_row = input.view;
  one_row.sizes = {1};
  one_row.strides = {1};
  const Scratch filter(one_row, 0, padded);
  Ends generating = ends;
  generating.source = Source::Chirp;
  run_passes({0, padded, false, 1.0 / static_cast<double>(padded)}, filter.signal(),
             {one_row, false}, generating);

  const Scratch spectrum(output.view, dim, padded);
  Ends entering = ends;
  entering.source = source;
  entering.chirps_input = true;
  entering.weights = range_of(filter.signal());
  run_passes({dim, padded, false, 1}, spectrum.signal(), input, entering);

  Ends leaving = ends;
  leaving.chirps_output = true;
  run_passes({dim, padded, true, transform.scale}, output, spectrum.signal(), leaving);
}

}  // namespace

void fourier_transform(const Transform& transform, const Signal& output, const Signal& input) {
  if (output.view.empty()) return;
  const Source source =
      input.view.sizes[transform.dim] < transform.length ? Source::HalfSpectrum : Source::Values;
  if (radices_of(transform.length)) {
    run_passes(transform, output, input, {.source = source});
  } else {
    convolve_with_chirp(transform, output, input, source);
  }
}

}  // namespace hekla::kernels
