#include "kernels/normalisation/normalisation.h"

#include "kernels/reduce/reductions.h"

namespace hekla::kernels {
namespace {

constexpr const char* kChannels = "kernels/normalisation/channels.glsl";
constexpr const char* kChannelsBackward = "kernels/normalisation/channels_backward.glsl";
constexpr const char* kLayers = "kernels/normalisation/layers.glsl";
constexpr const char* kLayersBackward = "kernels/normalisation/layers_backward.glsl";
constexpr const char* kWeights = "kernels/normalisation/weights.glsl";

// Below this one launch with scattered reads beats three that coalesce.
constexpr int64_t kFewestElementsByChannel = int64_t{1} << 16;

// Starts a function that computes in the precision of its first input.
Reduce start(const ReduceFunction& function, const View& input, Axes axes) {
  return {function, value_type(input.dtype), input, axes};
}

void normalise_channels(const View& output, const View& input, Axes axes, const Affine& affine,
                        const Moments& moments, double epsilon) {
  start({kChannels, "INFERENCE", 0}, input, axes)
      .output(output)
      .given(affine.weight)
      .given(affine.bias)
      .given(moments.mean)
      .given(moments.variance)
      .scalar(epsilon)
      .same_as({"kernels/elementwise/functions/exponential.glsl", "normalise"}, {1, 0, 0, 1})
      .run();
}

void channels_backward(const char* name, const Gradients& gradients, const View& output_gradient,
                       const View& input, Axes axes, const OptionalView& weight,
                       const OptionalView& mean, const OptionalView& spread, double epsilon) {
  start({kChannelsBackward, name, 2}, input, axes)
      .input(output_gradient)
      .output(gradients.input)
      .given(mean)
      .given(spread)
      .given(weight)
      .result(gradients.affine.weight)
      .result(gradients.affine.bias)
      .scalar(epsilon)
      .run();
}

// `totals` sum the weighted gradients of the `sharers` slices that have the same statistics.
void shared_backward(const View& input_gradient, const View& output_gradient, const View& input,
                     Axes axes, const OptionalView& weight, const Statistics& saved,
                     const Affine& totals, int64_t sharers) {
  start({kChannelsBackward, "SHARED", 0}, input, axes)
      .input(output_gradient)
      .output(input_gradient)
      .given(saved.mean)
      .given(saved.scale)
      .given(weight)
      .given(totals.weight)
      .given(totals.bias)
      .scalar(sharers)
      .run();
}

void normalise_layers(const View& output, const Statistics& saved, const View& input, Axes axes,
                      const Affine& affine, double epsilon) {
  start(saved.mean ? ReduceFunction{kLayers, "CENTRED", 4} : ReduceFunction{kLayers, "RMS"}, input,
        axes)
      .late_input(affine.weight)
      .late_input(affine.bias)
      .output(output)
      .result(saved.mean)
      .result(saved.scale)
      .scalar(epsilon)
      .run();
}

// The shapes of group normalisation: [batch, group, channel within it, positions...].
class Groups {
 public:
  explicit Groups(const Statistics& saved) : count_(saved.scale->sizes[1]) {}

  [[nodiscard]] View split(View view, int dim = 1) const {
    view.sizes[dim] /= count_;
    view.strides.insert(dim, view.strides[dim] * view.sizes[dim]);
    view.sizes.insert(dim, count_);
    return view;
  }
  // Gives a vector of channels the shape [1, group, channel, 1...].
  [[nodiscard]] OptionalView parameter(const OptionalView& vector, int rank = 3) const {
    if (!vector) return {};
    View view = split(*vector, 0).unsqueeze(0);
    while (view.rank() < rank) view = view.unsqueeze(view.rank());
    return view;
  }

 private:
  int64_t count_;
};

constexpr Axes kWithinGroup = Axes::from(2);
constexpr Axes kPositions = Axes::from(3);

// For channels-last input, where a group's elements come in stretches too short to coalesce.
void group_norm_by_channel(const View& output, const Statistics& saved, const View& input,
                           const Affine& affine, double epsilon) {
  const int64_t batch = input.sizes[0];
  const int64_t groups = input.sizes[1];
  const int64_t positions = input.numel() / (batch * groups * input.sizes[2]);
  // The moments of each channel, and of each group, which the saved dtype might round.
  const Temporary channel_moments(input.device(), value_type(input.dtype),
                                  {2, batch, groups, input.sizes[2]});
  const Temporary group_moments(input.device(), value_type(input.dtype), {2, batch, groups, 1});
  const View means = channel_moments.view().select(0, 0);
  const View variances = channel_moments.view().select(0, 1);
  const Moments pooled{group_moments.view().select(0, 0), group_moments.view().select(0, 1)};

  spread(Spread::Variance, variances, means, input, kPositions, static_cast<double>(positions));
  start({kChannels, "POOL", 4}, means, kWithinGroup)
      .input(variances)
      .result(pooled.mean)
      .result(pooled.variance)
      .result(saved.mean)
      .result(saved.scale)
      .scalar(epsilon)
      .run();
  normalise_channels(output, input, kPositions, affine, pooled, epsilon);
}

}  // namespace

void batch_norm_training(const OptionalView& output, const Statistics& saved,
                         const Moments& running, const View& input, const Affine& affine,
                         double momentum, double epsilon) {
  start({kChannels, "TRAINING", 4}, input, Axes::all_but(1))
      .output(output)
      .given(affine.weight)
      .given(affine.bias)
      .result(running.mean)
      .result(running.variance)
      .result(saved.mean)
      .result(saved.scale)
      .scalar(epsilon)
      .scalar(momentum)
      .run();
}

void batch_norm_inference(const View& output, const View& input, const Affine& affine,
                          const Moments& running, double epsilon) {
  normalise_channels(output, input, Axes::all_but(1), affine, running, epsilon);
}

void batch_norm_training_backward(const Gradients& gradients, const View& output_gradient,
                                  const View& input, const OptionalView& weight,
                                  const Statistics& saved) {
  channels_backward("TRAINING", gradients, output_gradient, input, Axes::all_but(1), weight,
                    saved.mean, saved.scale, 0);
}

void batch_norm_inference_backward(const Gradients& gradients, const View& output_gradient,
                                   const View& input, const OptionalView& weight,
                                   const Moments& running, double epsilon) {
  // The input's gradient does not wait for the sums, which frozen layers do not need at all.
  if (gradients.input) {
    normalise_channels(*gradients.input, output_gradient, Axes::all_but(1), {weight},
                       {.variance = running.variance}, epsilon);
  }
  channels_backward("INFERENCE", {.affine = gradients.affine}, output_gradient, input,
                    Axes::all_but(1), weight, running.mean, running.variance, epsilon);
}

void batch_norm_shared_backward(const View& input_gradient, const View& output_gradient,
                                const View& input, const OptionalView& weight,
                                const Statistics& saved, const Affine& totals) {
  shared_backward(input_gradient, output_gradient, input, Axes::all_but(1), weight, saved, totals,
                  1);
}

void group_norm(const View& output, const Statistics& saved, const View& input,
                const Affine& affine, double epsilon) {
  const Groups groups(saved);
  const View grouped = groups.split(input);
  const bool is_channels_last = input.strides[1] == 1 && !input.is_contiguous();
  if (is_channels_last && input.numel() >= kFewestElementsByChannel) {
    group_norm_by_channel(groups.split(output), saved, grouped,
                          {groups.parameter(affine.weight), groups.parameter(affine.bias)},
                          epsilon);
  } else {
    const int rank = grouped.rank();
    normalise_layers(groups.split(output), saved, grouped, kWithinGroup,
                     {groups.parameter(affine.weight, rank), groups.parameter(affine.bias, rank)},
                     epsilon);
  }
}

void group_norm_backward(const Gradients& gradients, const View& output_gradient, const View& input,
                         const OptionalView& weight, const Statistics& saved) {
  const Groups groups(saved);
  const View grouped = groups.split(input);
  const View grouped_gradient = groups.split(output_gradient);
  const View mean = saved.mean->unsqueeze(2);
  const View scale = saved.scale->unsqueeze(2);
  const int64_t batch = grouped.sizes[0];
  const DType common = value_type(input.dtype);

  // Everything follows from each sample's own share of the weight's and the bias's gradient.
  const Temporary shares(input.device(), common, {2, batch, grouped.sizes[1], grouped.sizes[2]});
  const Affine share{shares.view().select(0, 0), shares.view().select(0, 1)};
  channels_backward("TRAINING", {.affine = share}, grouped_gradient, grouped, kPositions, {}, mean,
                    scale, 0);
  for (const auto member : {&Affine::weight, &Affine::bias}) {
    if (const OptionalView total = groups.parameter(gradients.affine.*member)) {
      Reduce({"kernels/reduce/functions/sums.glsl", "SUM"}, common, *(share.*member), Axes::only(0))
          .result(total)
          .run();
    }
  }
  if (!gradients.input) return;

  const Temporary totals(input.device(), common, {2, batch, grouped.sizes[1], 1});
  start({"kernels/reduce/functions/sums.glsl", "WEIGHTED_SUM"}, shares.view(), Axes::only(3))
      .input(groups.parameter(weight))
      .result(totals.view())
      .run();
  shared_backward(groups.split(*gradients.input), grouped_gradient, grouped, kPositions,
                  groups.parameter(weight), {mean, scale},
                  {totals.view().select(0, 0), totals.view().select(0, 1)}, grouped.sizes[2]);
}

void layer_norm(const View& output, const Statistics& saved, const View& input, int first_dim,
                const Affine& affine, double epsilon) {
  normalise_layers(output, saved, input, Axes::from(first_dim), affine, epsilon);
}

void layer_norm_backward(const Gradients& gradients, const View& output_gradient, const View& input,
                         int first_dim, const OptionalView& weight, const Statistics& saved) {
  start({kLayersBackward, "INPUT_GRADIENT", 2}, input, Axes::from(first_dim))
      .input(output_gradient)
      .input(weight)
      .output(gradients.input)
      .given(saved.mean)
      .given(saved.scale)
      .run();
  start({kLayersBackward, "AFFINE_GRADIENTS", 2}, input, Axes::before(first_dim))
      .input(output_gradient)
      .input(saved.mean)
      .input(saved.scale)
      .result(gradients.affine.weight)
      .result(gradients.affine.bias)
      .run();
}

void weight_norm(const View& output, const View& norms, const View& input, int dim,
                 const View& weight) {
  start({kWeights, "FORWARD"}, input, Axes::all_but(dim))
      .output(output)
      .given(weight)
      .result(norms)
      .run();
}

void weight_norm_backward(const Gradients& gradients, const View& output_gradient,
                          const View& input, int dim, const View& weight, const View& norms) {
  start({kWeights, "BACKWARD"}, input, Axes::all_but(dim))
      .input(output_gradient)
      .output(gradients.input)
      .given(weight)
      .given(norms)
      .result(gradients.affine.weight)
      .run();
}

}  // namespace hekla::kernels
