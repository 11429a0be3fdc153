#include "kernels/calibration/timing.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <vector>

#include "gpu/launch.h"
#include "gpu/transfer.h"
#include "kernels/core/view.h"
#include "kernels/gemm/matmul.h"

namespace hekla::kernels {
namespace {

constexpr const char* kSource = "kernels/calibration/timing.glsl";
constexpr int64_t kThreads = gpu::kDefaultWorkgroupSize;
constexpr int kSlots = 4;
constexpr int64_t kGroupBytes = kThreads * kSlots * kVectorBytes;

// `run(count)` does that many units of work. Returns the units in a second.
double measure(gpu::Device& device, const auto& run) {
  // Long against a wait's own cost, and short against the first use of a device.
  constexpr double kShortestSeconds = 0.004;
  constexpr int kRounds = 3;
  const auto time = [&](int64_t count) {
    const auto start = std::chrono::steady_clock::now();
    run(count);
    device.stream().synchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  time(1);  // Builds the kernel.
  // Other programs can only add time, so the best counts.
  double best = 0;
  int64_t count = 1;
  for (int rounds = 0; rounds < kRounds;) {
    const double seconds = time(count);
    best = std::max(best, static_cast<double>(count) / seconds);
    if (seconds < kShortestSeconds) {
      count *= seconds < kShortestSeconds / 4 ? 4 : 2;
    } else {
      ++rounds;
    }
  }
  return best;
}

// Two buffers, each in turn made from the other.
class Stream {
 public:
  Stream(gpu::Device& device, int64_t bytes) : halves_(device, DType::UInt8, {2, bytes}) {}

  [[nodiscard]] View half(int64_t which) const { return halves_.view().select(0, which % 2); }

  void run(int64_t count) const {
    for (int64_t step = 0; step < count; ++step) {
      gpu::Launch(halves_.view().device(), kSource)
          .define("STREAM", 1)
          .define("SLOTS", kSlots)
          .writes(half(step + 1))
          .reads(half(step))
          .push(static_cast<uint32_t>(half(0).numel() / kVectorBytes))
          .dispatch(half(0).numel() / kGroupBytes);
    }
  }

 private:
  Temporary halves_;
};

double measure_multiply_adds(gpu::Device& device, DType dtype, bool on_one_core) {
  // Doubles may be long routines, and a software driver is slower still.
  const bool is_quick = dtype == DType::Float32 && !device.capabilities().is_software();
  const int chains = is_quick ? 16 : 4;
  const int links = is_quick ? 4 : 1;
  const int rounds = is_quick ? 512 : 64;
  const Temporary unused(device, DType::Float32, {1});
  const double rate = measure(device, [&](int64_t count) {
    gpu::Launch(device, kSource)
        .define("MULTIPLY_ADDS", 1)
        .define("ELEMENT", glsl_name(dtype))
        .define("CHAINS", chains)
        .define("LINKS", links)
        .writes(unused.view())
        .reads({})
        .push(static_cast<uint32_t>(rounds * (on_one_core ? count : 1)))
        .dispatch(on_one_core ? 1 : count);
  });
  return rate * 2 * chains * links * rounds * kThreads;
}

// The square of a matrix of ones, zeros and minus ones, which every dtype sums exactly.
class Square {
 public:
  Square(gpu::Device& device, DType dtype, int64_t size)
      : size_(size),
        factor_(device, dtype, {size, size}),
        result_(device, DType::Float32, {size, size}) {
    gpu::Launch(device, kSource)
        .define("ELEMENT", glsl_name(dtype))
        .writes(factor_.view())
        .reads({})
        .push(static_cast<uint32_t>(size * size))
        .dispatch(divide_up(size * size, kThreads));
  }

  void run() const { matmul(Precision::Full, result_.view(), factor_.view(), factor_.view()); }

  // The last rows and columns, which cover every place in a subgroup's matrices.
  [[nodiscard]] bool is_right() const {
    constexpr int64_t kChecked = 32;
    const int64_t first = size_ - kChecked;
    std::vector<float> rows(kChecked * size_);
    gpu::download(result_.view().device(), rows.data(), result_.view().select(0, first).address,
                  rows.size() * sizeof(float));
    for (int64_t place = 0; place < kChecked * kChecked; ++place) {
      const int64_t row = first + place / kChecked;
      const int64_t column = first + place % kChecked;
      int sum = 0;
      for (int64_t depth = 0; depth < size_; ++depth)
        sum += element(row, depth) * element(depth, column);
      if (rows[(row - first) * size_ + column] != static_cast<float>(sum)) return false;
    }
    return true;
  }

 private:
  [[nodiscard]] int element(int64_t row, int64_t column) const {
    return static_cast<int>((static_cast<uint32_t>(row * size_ + column) * 2654435761U >> 13) % 3) -
           1;
  }

  int64_t size_;
  Temporary factor_;
  Temporary result_;
};

}  // namespace

double measure_bytes(gpu::Device& device) {
  // Beyond the largest GPUs' caches.
  const uint64_t most = uint64_t{device.capabilities().is_software() ? 8U : 128U} << 20;
  const auto bytes = std::max(kGroupBytes, static_cast<int64_t>(std::bit_floor(std::min(
                                               {most, device.capabilities().total_memory / 16,
                                                device.capabilities().largest_allocation / 2}))));
  const Stream stream(device, bytes);
  return measure(device, [&](int64_t count) { stream.run(count); }) * 2 *
         static_cast<double>(bytes);
}

double measure_launches(gpu::Device& device) {
  const Stream stream(device, kGroupBytes);
  return measure(device, [&](int64_t count) { stream.run(count); });
}

double measure_peak(gpu::Device& device, DType dtype) {
  return measure_multiply_adds(device, dtype, false);
}

double measure_peak_of_one_core(gpu::Device& device) {
  return measure_multiply_adds(device, DType::Float32, true);
}

bool keeps_launches_in_order(gpu::Device& device) {
  constexpr uint32_t kLaunches = 64;
  std::vector<uint32_t> words(32 * kGroupBytes / sizeof(uint32_t));
  const uint64_t bytes = words.size() * sizeof(uint32_t);
  const Stream stream(device, static_cast<int64_t>(bytes));
  for (const int which : {0, 1})
    gpu::upload(device, stream.half(which).address, words.data(), bytes);
  stream.run(kLaunches);
  gpu::download(device, words.data(), stream.half(kLaunches).address, bytes);
  return std::ranges::count(words, kLaunches) == std::ssize(words);
}

void prepare_product(gpu::Device& device, DType dtype, int64_t size) {
  Square(device, dtype, size).run();
}

double measure_product(gpu::Device& device, DType dtype, int64_t size) {
  const Square square(device, dtype, size);
  const double rate = measure(device, [&](int64_t count) {
    for (int64_t step = 0; step < count; ++step) square.run();
  });
  return square.is_right() ? rate * 2 * static_cast<double>(size * size * size) : 0;
}

}  // namespace hekla::kernels
