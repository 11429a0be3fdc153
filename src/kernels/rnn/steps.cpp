#include "kernels/rnn/steps.h"

#include <algorithm>
#include <array>
#include <functional>

#include "gpu/launch.h"
#include "kernels/core/indexing.h"
#include "kernels/elementwise/copy.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/gemm/gemm.h"
#include "kernels/reduce/reductions.h"
#include "kernels/rnn/cells.h"

namespace hekla::kernels {
namespace {

// A workgroup's registers hold the weight of so many units. The cache serves twice as many.
constexpr int64_t kMostHeldUnits = 64;

// A step's product has few tiles, so its depth is shared out. The step's kernel adds up the shares,
// which saves the launch that a split gemm would need.
int64_t share_count(const gpu::Capabilities& device, int64_t rows, int64_t columns, int64_t depth) {
  constexpr int64_t kTileSide = 64;
  constexpr int64_t kShortestShare = 64;
  constexpr int64_t kMostShares = 16;
  const int64_t tiles = divide_up(rows, kTileSide) * divide_up(columns, kTileSide);
  int64_t shares = 1;
  while (shares < kMostShares && depth % (2 * shares * kShortestShare) == 0 &&
         tiles * shares <= device.core_count) {
    shares *= 2;
  }
  return shares;
}

// Walks one direction through its steps.
class Walk {
 public:
  Walk(const Recurrence& layer, size_t direction, bool is_backward)
      : layer_(layer),
        own_(layer.directions[direction]),
        is_backward_(is_backward),
        is_descending_(is_backward != (direction == 1)),
        right_(is_backward ? own_.hidden_weight : own_.hidden_weight.transpose(0, 1)),
        device_(right_.device()),
        shares_(device_, value_type(right_.dtype),
                {share_count(device_.capabilities(), own_.hidden.sizes[0], right_.sizes[1],
                             right_.sizes[0]),
                 own_.hidden.sizes[0], right_.sizes[1]}),
        precision_(precision_for(layer.allowed, own_.input_gates.numel(), own_.hidden.sizes[1])),
        first_row_(is_descending_ ? own_.sequence.sizes[0] : 0) {
    if (is_backward) fill(shares_.view(), 0);
  }

  void advance(size_t number) {
    const size_t last = layer_.batch_sizes.size() - 1;
    if (!is_descending_) first_row_ += rows_;
    rows_ = layer_.batch_sizes[is_descending_ ? last - number : number];
    if (is_descending_) first_row_ -= rows_;
  }

  void multiply() const {
    const View left = is_backward_ ? of_step(own_.hidden_gates) : own_.hidden;
    const View& shares = shares_.view();
    const int64_t count = shares.sizes[0];
    const int64_t depth = right_.sizes[0] / count;
    const int64_t columns = right_.sizes[1];
    gemm(device_,
         {{shares, {count, shares.strides[0]}, {rows_, columns}, {columns, 1}},
          {left, {count, depth}, {rows_, left.strides[0]}, {depth, 1}},
          {right_,
           {count, depth * right_.strides[0]},
           {depth, right_.strides[0]},
           {columns, right_.strides[1]}}},
         precision_);
  }

  void step() const {
    const View& shares = shares_.view();
    const int64_t count = rows_ * own_.hidden.sizes[1];
    gpu::Launch launch(device_, "kernels/rnn/step.glsl");
    describe(launch.reads(shares), {count, shares.sizes[0], shares.strides[0]});
    launch.computes(count, kOperationsPerCell +
                               static_cast<double>(shares.sizes[0]) * gpu::kOperationsPerAccess);
    launch.dispatch(divide_up(count, gpu::kDefaultWorkgroupSize));
  }

  // All the steps, with the weight in registers or the cache. Afterwards it stands at the last.
  void run_resident() {
    // A step waits for two barriers and for memory, which takes as long as this much arithmetic.
    constexpr double kOperationsPerStep = 4e5;
    constexpr int64_t kMostSteps = 512;
    constexpr int64_t kFewestUnits = 16;
    const int64_t samples = own_.hidden.sizes[0];
    const int64_t steps = std::ssize(layer_.batch_sizes);
    const int64_t units = std::max(power_above(own_.hidden.sizes[1]), kFewestUnits);
    const bool is_held = units <= kMostHeldUnits;
    // Loads that are repeated must coalesce.
    std::optional<Temporary> dense;
    View weight = own_.hidden_weight;
    if (!is_held && right_.strides[1] != 1) {
      copy(dense.emplace(device_, right_.dtype, right_.sizes).view(), right_);
      weight = is_backward_ ? dense->view() : dense->view().transpose(0, 1);
    }
    first_row_ = 0;
    rows_ = steps * samples;
    for (int64_t done = 0; done < steps; done += kMostSteps) {
      const int64_t count = std::min(kMostSteps, steps - done);
      gpu::Launch launch(device_, "kernels/rnn/step.glsl");
      // Loads in flight need as many registers again.
      launch.define("UNITS", units)
          .define("MOST_HELD", is_held ? 16 : device_.capabilities().registers / 16);
      describe(launch.reads(weight), {count, weight.strides[0], weight.strides[1],
                                      (is_descending_ ? steps - 1 - done : done) * samples,
                                      is_descending_ ? -samples : samples, done});
      launch.computes(count * samples, kOperationsPerStep * (is_held ? 1 : 4)).dispatch(samples);
    }
    first_row_ = is_descending_ ? 0 : rows_ - samples;
    rows_ = samples;
  }

  // Each sample's last product is still in the shares.
  void finish_gradient() const {
    const Temporary total(device_, own_.hidden.dtype, own_.hidden.sizes);
    sum(total.view(), shares_.view(), Axes::only(0));
    Map({"kernels/elementwise/functions/arithmetic.glsl", "add"}, own_.hidden.dtype, own_.hidden)
        .input(own_.hidden)
        .input(total.view())
        .input(Scalar(1))
        .run();
  }

 private:
  // All of step.glsl's parameters after the first, for the current rows.
  void describe(gpu::Launch& launch, std::initializer_list<int64_t> numbers) const {
    const View sequence = of_step(own_.sequence);
    const int64_t units = own_.hidden.sizes[1];
    const IndexWidth width(std::max({shares_.view().numel(), right_.extent(), sequence.extent(),
                                     kept_count(CellKind::Lstm) * rows_ * units}));
    width.define(launch);
    launch.define("CELL", static_cast<int>(layer_.cell))
        .define("GATES", gate_count(layer_.cell))
        .define("KEPT", kept_count(layer_.cell))
        .define("COMMON", glsl_name(right_.dtype))
        .define("SUM", glsl_name(shares_.view().dtype))
        .define("BACKWARD", is_backward_)
        .define("HAS_BIAS", own_.hidden_bias.has_value())
        .writes(own_.hidden)
        .writes(own_.cell ? gpu::Range(*own_.cell) : gpu::Range());
    if (is_backward_) {
      launch.reads(sequence).reads(range_of_step(own_.workspace));
      launch.writes(of_step(own_.input_gates)).writes(of_step(own_.hidden_gates));
    } else {
      launch.writes(sequence)
          .writes(range_of_step(own_.workspace))
          .reads(of_step(own_.input_gates));
      launch.reads(own_.hidden_bias ? gpu::Range(*own_.hidden_bias) : gpu::Range());
      launch.writes(range_of_step(own_.old_hidden));
    }
    for (const int64_t value : numbers) width.push(launch, value);
    width.push(launch, sequence.strides[0]);
    width.push_divisor(launch, units);
  }

  [[nodiscard]] View of_step(const View& view) const { return view.narrow(0, first_row_, rows_); }
  [[nodiscard]] gpu::Range range_of_step(const std::optional<View>& view) const {
    return view ? of_step(*view) : gpu::Range();
  }

  const Recurrence& layer_;
  const Direction& own_;
  bool is_backward_;
  bool is_descending_;
  View right_;
  gpu::Device& device_;
  Temporary shares_;
  Precision precision_;
  int64_t first_row_;
  int64_t rows_ = 0;
};

// With more samples or more units, a gemm is quicker.
bool can_be_resident(const Recurrence& layer) {
  constexpr int64_t kMostSamplesPerCore = 8;
  const View& weight = layer.directions[0].hidden_weight;
  const int64_t samples_per_core = weight.sizes[1] <= kMostHeldUnits ? kMostSamplesPerCore : 1;
  return weight.sizes[1] <= 2 * kMostHeldUnits && value_type(weight.dtype) == DType::Float32 &&
         layer.batch_sizes.size() > 1 && layer.batch_sizes.front() == layer.batch_sizes.back() &&
         layer.batch_sizes.front() <= samples_per_core * weight.device().capabilities().core_count;
}

// The directions take turns, so that their kernels overlap.
void walk(const Recurrence& layer, bool is_backward) {
  std::array<std::optional<Walk>, 2> walks;
  for (size_t direction = 0; direction < layer.directions.size(); ++direction) {
    walks.at(direction).emplace(layer, direction, is_backward);
  }
  const auto for_each = [&](const auto& action) {
    for (std::optional<Walk>& each : walks) {
      if (each) std::invoke(action, *each);
    }
  };
  if (can_be_resident(layer)) {
    for_each(&Walk::run_resident);
    if (is_backward) for_each(&Walk::multiply);
  } else {
    for (size_t number = 0; number < layer.batch_sizes.size(); ++number) {
      for_each([&](Walk& each) { each.advance(number); });
      for_each(is_backward ? &Walk::step : &Walk::multiply);
      for_each(is_backward ? &Walk::multiply : &Walk::step);
    }
  }
  if (is_backward) for_each(&Walk::finish_gradient);
}

}  // namespace

void run_steps(const Recurrence& layer) { walk(layer, false); }
void run_steps_backward(const Recurrence& layer) { walk(layer, true); }

}  // namespace hekla::kernels
