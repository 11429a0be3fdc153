#include "kernels/fft/fft.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "gpu/launch.h"
#include "kernels/core/rows.h"
#include "kernels/core/scalar.h"

namespace hekla::kernels {
namespace {

// Direct steps keep two copies of a workgroup's values and a table of roots in 32 KiB of shared
// memory. Butterflies work in place.
constexpr int64_t kDirectBytes = 8192;
constexpr int64_t kButterflyBytes = 32768;
// A direct step costs each value as many products as its radix. Past this, Bluestein's method is
// cheaper.
constexpr int64_t kLargestPrime = 127;
constexpr int64_t kLargestButterflyPrime = 13;
// Butterflies need a kernel for each radix, which less work than this would not repay.
constexpr int64_t kFewestButterflyValues = 1 << 16;
// A pass whose jobs are not dense leaves room for this many neighbours, whose loads then coalesce.
constexpr int64_t kDirectNeighbours = 4;
constexpr int64_t kButterflyNeighbours = 8;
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

// Whether neighbouring rows are nearer to each other in memory than a row's values are.
bool lies_across(const View& view, int dim) {
  const Rows rows({&view}, dim);
  const int64_t step = rows.batch.strides[0][0];
  return rows.batch.sizes[0] >= kDirectNeighbours && step != 0 && step < rows.steps[0];
}

// Complex rows, which are otherwise shaped like `like`, and lie across if its rows do.
class Scratch {
 public:
  Scratch(const View& like, int dim, int64_t length)
      : dim_(dim),
        stored_dim_(lies_across(like, dim) ? dim : like.rank() - 1),
        storage_(like.device(), like.dtype, sizes_for(like, length)) {}

  [[nodiscard]] Signal signal() const {
    const View parts = storage_.view().select(storage_.view().rank() - 1, 0);
    return {parts.transpose(dim_, stored_dim_), true};
  }

 private:
  [[nodiscard]] Dims sizes_for(const View& like, int64_t length) const {
    Dims sizes = like.transpose(dim_, stored_dim_).sizes;
    sizes[stored_dim_] = length;
    sizes.push_back(2);
    return sizes;
  }

  int dim_;
  int stored_dim_;
  Temporary storage_;
};

gpu::Range range_of(const Signal& signal) {
  gpu::Range range = signal.view;
  if (signal.is_complex) range.end += size_of(signal.view.dtype);
  return range;
}

// How a pass transforms its jobs in shared memory.
struct Method {
  bool is_specialised;
  int64_t capacity;  // The values of a workgroup.
  int64_t neighbours;
  int64_t even_radix;
  int64_t largest_prime;
};

Method direct_steps(DType dtype) {
  return {false, kDirectBytes / (2 * size_of(dtype)), kDirectNeighbours, 4, kLargestPrime};
}

// The radices of the steps that make up `length`, or nothing if it has too large a prime factor.
std::optional<Dims> radices_of(int64_t length, const Method& method) {
  Dims radices;
  for (int64_t radix = method.even_radix; radix > 1; radix /= 2) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  for (int64_t prime = 3; prime <= method.largest_prime && length > 1; prime += 2) {
    for (; length % prime == 0; length /= prime) radices.push_back(prime);
  }
  return length == 1 ? std::optional(radices) : std::nullopt;
}

Method method_for(const Transform& transform, const View& output) {
  const int64_t values = output.numel() / output.sizes[transform.dim] * transform.length;
  // Doubles that are made of integers would unroll into a kernel that takes minutes to compile.
  const bool is_native = output.dtype == DType::Float32 || output.device().capabilities().float64;
  const Method butterflies{true, kButterflyBytes / (2 * size_of(output.dtype)),
                           kButterflyNeighbours, 16, kLargestButterflyPrime};
  return is_native && values >= kFewestButterflyValues && radices_of(transform.length, butterflies)
             ? butterflies
             : direct_steps(output.dtype);
}

// One pass of Stockham's method. Earlier passes have covered the factor `done` of the length.
void run_pass(const Transform& transform, const Signal& output, const Signal& input,
              const Method& method, const Dims& steps, int64_t done, const Ends& ends) {
  const DType dtype = input.view.dtype;
  const int dim = transform.dim;
  const int64_t radix = product(steps);
  const bool is_first = done == 1;
  const bool is_last = done * radix == transform.length;
  const Rows rows({&input.view, &output.view}, dim);
  const int64_t jobs = rows.count() * (transform.length / radix);
  // Few jobs are spread over more cores.
  const int64_t spread_jobs = std::max(divide_up(gpu::kDefaultWorkgroupSize, radix),
                                       jobs / output.view.device().capabilities().core_count);
  const int64_t most_jobs = method.capacity / radix;
  const int64_t group_jobs = method.is_specialised ? most_jobs : std::min(most_jobs, spread_jobs);
  const IndexWidth width(std::max({input.view.extent(), output.view.extent(), 2 * jobs * radix}));
  const bool reads_across = lies_across(input.view, dim);
  const bool writes_across = lies_across(output.view, dim);
  const bool loads_along_job = is_first && is_last && !reads_across;
  const bool stores_along_job = is_first && !writes_across;
  const bool rows_first = radix < transform.length && (reads_across || writes_across);
  uint64_t step_bits = 0;
  for (size_t step = 0; step < steps.size(); ++step) {
    step_bits |= static_cast<uint64_t>(steps[step]) << (step * kStepBits);
  }

  gpu::Launch launch(output.view.device(), "kernels/fft/pass.glsl");
  width.define(launch);
  if (method.is_specialised) {
    launch.define("RADIX", radix)
        .define("FOLLOWS_A_PASS", !is_first)
        .define("LOADS_ALONG_JOB", loads_along_job)
        .define("STORES_ALONG_JOB", stores_along_job);
    for (size_t step = 0; step < kMostSteps; ++step) {
      launch.define("STEP", step < steps.size() ? steps[step] : 1, static_cast<int64_t>(step));
    }
  }
  launch.define("PART", glsl_name(dtype))
      .define("CAPACITY", method.capacity)
      .define("IS_SPECIALISED", method.is_specialised)
      .define("ROWS_FIRST", rows_first)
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
  width.push(launch, transform.length / radix);
  width.push_divisor(launch, rows_first ? rows.count() : transform.length / radix);
  width.push_divisor(launch, done);
  rows.push(launch, width);
  launch.push(static_cast<uint32_t>(radix))
      .push(static_cast<uint32_t>(group_jobs))
      .push<uint32_t>(loads_along_job ? 1 : 0)
      .push<uint32_t>(stores_along_job ? 1 : 0)
      .push<int32_t>(transform.is_inverse ? -1 : 1)
      .push<int32_t>(ends.chirp_is_inverse ? -1 : 1)
      .dispatch(divide_up(jobs, group_jobs));
}

void run_passes(const Transform& transform, const Signal& output, const Signal& input,
                const Ends& ends) {
  const Method method = method_for(transform, output.view);
  const Dims radices = radices_of(transform.length, method).value_or(Dims{});
  const bool is_dense =
      !lies_across(input.view, transform.dim) && !lies_across(output.view, transform.dim);
  const bool is_one_pass =
      (is_dense || !method.is_specialised) && transform.length <= method.capacity;
  const int64_t most = method.capacity / (is_one_pass ? 1 : method.neighbours);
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
    run_pass(transform, target, source, method, steps, done, ends);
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

void fft(const Transform& transform, const Signal& output, const Signal& input) {
  if (output.view.empty()) return;
  const Source source =
      input.view.sizes[transform.dim] < transform.length ? Source::HalfSpectrum : Source::Values;
  if (radices_of(transform.length, direct_steps(output.view.dtype))) {
    run_passes(transform, output, input, {.source = source});
  } else {
    convolve_with_chirp(transform, output, input, source);
  }
}

}  // namespace hekla::kernels
