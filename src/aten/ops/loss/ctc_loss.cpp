#include "generated/ctc_loss.h"

#include <ATen/OpMathType.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/tensor.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "aten/core/results.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/loss/ctc.h"

namespace hekla::aten::ops {
namespace {

using at::IntArrayRef;
using at::Tensor;

constexpr const char* kLossFunctions = "kernels/elementwise/functions/loss.glsl";

void check_lengths(const char* name, IntArrayRef lengths, int64_t samples, int64_t most) {
  TORCH_CHECK(std::ssize(lengths) == samples, name, " must be of size batch_size");
  for (const int64_t length : lengths) {
    TORCH_CHECK(length >= 0, "Expected ", name, " to have value at least 0, but got value ",
                length);
    TORCH_CHECK(length <= most, "Expected ", name, " to have value at most ", most,
                ", but got value ", length);
  }
}

void check_arguments(const Tensor& scores, const Tensor& targets, IntArrayRef frame_counts,
                     IntArrayRef label_counts, int64_t blank) {
  TORCH_CHECK(scores.numel() > 0, "log_probs tensor must not be empty");
  TORCH_CHECK(scores.dim() == 3 && (targets.dim() == 1 || targets.dim() == 2),
              "ctc_loss: expected log_probs to have 3 dimensions and targets 1 or 2, but got ",
              scores.sizes(), " and ", targets.sizes());
  check_floating(scores);
  TORCH_CHECK(targets.scalar_type() == at::kLong || targets.scalar_type() == at::kInt,
              "ctc_loss: targets must be Long or Int, but got ", targets.scalar_type());
  TORCH_CHECK(blank >= 0 && blank < scores.size(2), "blank must be in label range");
  constexpr int64_t kMostSteps = std::numeric_limits<int32_t>::max() / 4;
  TORCH_CHECK(std::max(scores.size(0), targets.size(-1)) <= kMostSteps,
              "ctc_loss: a sequence may have at most ", kMostSteps, " frames or labels");
  check_lengths("input_lengths", frame_counts, scores.size(1), scores.size(0));
  check_lengths("target_lengths", label_counts, scores.size(1), targets.size(-1));
  const bool is_joined = targets.dim() == 1;
  const int64_t rows = is_joined ? c10::sum_integers(label_counts) : scores.size(1);
  TORCH_CHECK(targets.size(0) == rows, "Expected tensor to have size ", rows,
              " at dimension 0, but got size ", targets.size(0), " for argument #2 'targets'");
}

// What both passes start from.
struct Alignments {
  Alignments(const Tensor& log_probs, const Tensor& targets, IntArrayRef frame_counts,
             IntArrayRef label_counts, int64_t blank) {
    check_arguments(log_probs, targets, frame_counts, label_counts, blank);
    scores = log_probs.transpose(0, 1).to(at::toOpMathType(log_probs.scalar_type()));
    const int64_t samples = scores.size(0);
    std::vector<int64_t> numbers = frame_counts.vec();
    numbers.insert(numbers.end(), label_counts.begin(), label_counts.end());
    lengths = at::tensor(numbers).view({2, samples}).to(scores.device());

    const int64_t longest = std::ranges::max(label_counts);
    const Tensor counts = lengths[1].unsqueeze(1);
    const Tensor places = at::arange(longest, lengths.options());
    const Tensor is_used = places.lt(counts);
    const Tensor given = targets.to(lengths.options());
    const Tensor padded = given.dim() == 2
                              ? given.narrow(1, 0, longest)
                              : given.take(counts.cumsum(0).sub_(counts).add(places).mul_(is_used));
    labels = lengths.new_full({samples, 2 * longest + 1}, blank);
    labels.slice(1, 1, {}, 2).copy_(padded.where(is_used, blank));
  }

  [[nodiscard]] Tensor labels_by_frame() const {
    return labels.unsqueeze(1).expand({-1, scores.size(1), -1});
  }
  [[nodiscard]] Tensor emissions() const {
    return scores.gather(2, labels_by_frame()).contiguous();
  }
  [[nodiscard]] kernels::Lattice lattice(const Tensor& cells) const {
    return {view_of(cells), view_of(labels), view_of(lengths)};
  }

  Tensor scores;  // By sample, frame and class.
  Tensor labels;
  Tensor lengths;
};

}  // namespace

std::tuple<Tensor, Tensor> _ctc_loss(const Tensor& log_probs, const Tensor& targets,
                                     IntArrayRef frame_counts, IntArrayRef label_counts,
                                     int64_t blank, bool /*zero_infinity*/) {
  const Alignments alignments(log_probs, targets, frame_counts, label_counts, blank);
  const Tensor before = alignments.emissions();
  const Tensor losses = new_tensor(log_probs, {before.size(0)}, before.scalar_type());
  kernels::ctc_sums(alignments.lattice(before), view_of(losses));
  return {losses, before};
}

Tensor _ctc_loss_backward(const Tensor& gradient, const Tensor& log_probs, const Tensor& targets,
                          IntArrayRef frame_counts, IntArrayRef label_counts, const Tensor& losses,
                          const Tensor& before, int64_t blank, bool zero_infinity) {
  const Alignments alignments(log_probs, targets, frame_counts, label_counts, blank);
  const Tensor& scores = alignments.scores;
  const Tensor shares = alignments.emissions();
  check_sizes("log_alpha", before, shares.sizes());
  check_sizes("neg_log_likelihood", losses, {scores.size(0)});
  check_sizes("grad", gradient, losses.sizes());
  const auto by_sample = [](const Tensor& vector) {
    return view_of(vector).unsqueeze(1).unsqueeze(2);
  };
  const kernels::DType dtype = dtype_of(scores.scalar_type());

  const Tensor after = shares.clone();
  kernels::ctc_sums(alignments.lattice(after), {});
  kernels::Map({kLossFunctions, "ctc_share"}, dtype, view_of(shares))
      .input(view_of(shares))
      .input(view_of(before))
      .input(view_of(after))
      .input(by_sample(losses))
      .run();
  const Tensor result = scores.new_zeros(log_probs.sizes()).transpose(0, 1);
  result.scatter_add_(2, alignments.labels_by_frame(), shares);

  const Tensor frames = at::arange(scores.size(1), alignments.lengths.options());
  const Tensor is_counted = frames.lt(alignments.lengths[0].unsqueeze(1));
  if (zero_infinity) is_counted.masked_fill_(losses.isposinf().unsqueeze(1), false);
  kernels::Map({kLossFunctions, "ctc_backward"}, dtype, view_of(result))
      .input(view_of(scores))
      .input(view_of(result))
      .input(by_sample(losses))
      .input(by_sample(gradient))
      .input(view_of(is_counted).unsqueeze(2))
      .run();
  return result.transpose(0, 1).to(log_probs.dtype());
}

}  // namespace hekla::aten::ops
