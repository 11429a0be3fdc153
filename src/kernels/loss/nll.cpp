#include "kernels/loss/nll.h"

#include "gpu/launch.h"
#include "kernels/core/indexing.h"
#include "kernels/elementwise/copy.h"
#include "kernels/reduce/reduce.h"

namespace hekla::kernels {
namespace {

// The operands of likelihood.glsl. Going backward, the first two are gradients.
struct Samples {
  View scores;
  View losses;
  OptionalView weights;  // Written for each sample going forward; going backward, their total.
};

void visit(const Samples& samples, const LikelihoodTargets& targets, bool is_backward) {
  const View& classes = targets.classes;
  if (classes.empty()) return;
  const View losses = samples.losses.expand(classes.sizes);
  Indexer indexer(classes.sizes);
  indexer.add(classes.strides).add(samples.scores.select(1, 0).strides).add(losses.strides);
  indexer.sort().merge();
  const View& class_weights = targets.weights ? *targets.weights : classes;
  const IndexWidth width =
      IndexWidth::covering({&classes, &samples.scores, &losses, &class_weights});
  const auto range_of = [](const OptionalView& view) { return view ? *view : gpu::Range{}; };

  gpu::Launch launch(classes.device(), "kernels/loss/nll.glsl");
  launch.define("IS_BACKWARD", is_backward)
      .define("TYPE", glsl_name(samples.scores.dtype))
      .define("LOSS_TYPE", glsl_name(losses.dtype))
      .define("CLASS_TYPE", glsl_name(classes.dtype))
      .define("RANK", indexer.kernel_rank())
      .reads(classes)
      .reads(range_of(targets.weights));
  width.define(launch);
  if (is_backward) {
    launch.writes(samples.scores).reads(losses).reads(range_of(samples.weights));
  } else {
    launch.reads(samples.scores).writes(losses).writes(range_of(samples.weights));
  }
  launch.push(targets.ignored_class);
  for (const int64_t value : {classes.numel(), samples.scores.sizes[1], samples.scores.strides[1],
                              class_weights.strides[0]}) {
    width.push(launch, value);
  }
  indexer.push(launch, width);
  launch.push<int32_t>(targets.reduction == LossReduction::Mean ? 1 : 0);
  launch.computes(classes.numel(), 5 * gpu::kOperationsPerAccess);
  launch.dispatch(divide_up(classes.numel(), gpu::kDefaultWorkgroupSize));
}

}  // namespace

void likelihood_loss(const View& loss, const View& total_weight, const View& input,
                     const LikelihoodTargets& targets) {
  if (targets.reduction == LossReduction::None) {
    fill(total_weight, 0);
    visit({input, loss}, targets, false);
    return;
  }
  const DType common = value_type(input.dtype);
  const Temporary losses(loss.device(), common, targets.classes.sizes);
  const Temporary weights(loss.device(), common, targets.classes.sizes);
  visit({input, losses.view(), weights.view()}, targets, false);
  const char* name = targets.reduction == LossReduction::Mean ? "MEAN" : "SUM";
  Reduce({"kernels/loss/totals.glsl", name, 2}, common, losses.view(), Axes::all())
      .input(weights.view())
      .result(loss)
      .result(total_weight)
      .run();
}

void likelihood_loss_backward(const View& input_gradient, const View& loss_gradient,
                              const View& total_weight, const LikelihoodTargets& targets) {
  fill(input_gradient, 0);
  visit({input_gradient, loss_gradient, total_weight}, targets, true);
}

}  // namespace hekla::kernels
