// torchaudio's compiled operators. PyTorch accepts a kernel before its operator is defined, so the
// two packages may be imported in either order.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "kernels/audio/audio.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;

at::ScalarType summed_type(const Tensor& tensor) {
  check_floating(tensor);
  return c10::promoteTypes(tensor.scalar_type(), at::kFloat);
}

// The last coefficient is that of the output itself.
void filter(const Tensor& input, const Tensor& coefficients, const Tensor& output) {
  const gpu::OperatorScope scope("torchaudio::_lfilter_core_loop");
  check_same_device(input, coefficients);
  check_same_device(input, output);
  TORCH_CHECK(input.dim() == 3 && coefficients.dim() == 2 && coefficients.size(1) > 0 &&
                  coefficients.size(0) == input.size(1),
              "lfilter: the coefficients ", coefficients.sizes(), " do not suit the input ",
              input.sizes());
  const int64_t order = coefficients.size(1) - 1;
  check_sizes("the output", output, {input.size(0), input.size(1), order + input.size(2)});
  const auto dense = [&](const Tensor& tensor) {
    return tensor.to(summed_type(input)).contiguous();
  };
  const Tensor result = dense(output);
  kernels::filter_recursively(view_of(result), view_of(dense(input)),
                              view_of(dense(coefficients.narrow(1, 0, order))));
  if (!result.is_same(output)) output.copy_(result);
}

// Versions differ in whether they return the output.
void filter_boxed(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const std::vector<c10::IValue> arguments = torch::jit::pop(*stack, 3);
  filter(arguments[0].toTensor(), arguments[1].toTensor(), arguments[2].toTensor());
  if (!op.schema().returns().empty()) stack->push_back(arguments[2]);
}

std::tuple<Tensor, Tensor> forced_align(const Tensor& log_probs, const Tensor& targets,
                                        const Tensor& input_lengths, const Tensor& target_lengths,
                                        int64_t blank) {
  const gpu::OperatorScope scope("torchaudio::forced_align");
  check_same_device(log_probs, targets);
  check_dtype("targets", targets, {at::kInt, at::kLong});
  TORCH_CHECK(
      log_probs.dim() == 3 && targets.dim() == 2 && log_probs.size(0) == 1 && targets.size(0) == 1,
      "forced_align: expected a batch of one recording and one transcript, but got ",
      log_probs.sizes(), " and ", targets.sizes());
  TORCH_CHECK(blank >= 0 && blank < log_probs.size(2), "blank must be within [0, num classes)");
  const int64_t frames = log_probs.size(1);
  const int64_t tokens = targets.size(1);
  TORCH_CHECK(input_lengths.max().item<int64_t>() == frames, "input length mismatch");
  TORCH_CHECK(target_lengths.max().item<int64_t>() == tokens, "target length mismatch");
  const auto repeats = targets.slice(1, 1).eq(targets.slice(1, 0, -1)).sum().item<int64_t>();
  TORCH_CHECK(frames >= tokens + repeats, "targets length is too long for CTC: ", tokens,
              " tokens with ", repeats, " repeats need more than ", frames, " frames");

  const Tensor labels = targets.new_full({2 * tokens + 1}, blank, at::kLong);
  labels.slice(0, 1, {}, 2).copy_(targets[0]);
  const Tensor scores =
      log_probs[0].index_select(1, labels).to(summed_type(log_probs)).contiguous();
  const Tensor path = labels.new_empty({1, frames});
  if (frames > 0) kernels::align(view_of(path), view_of(scores), view_of(labels));
  return {path.to(targets.dtype()), log_probs};
}

TORCH_LIBRARY_FRAGMENT(_hekla, library) { library.def("filter_recursively", &filter); }
TORCH_LIBRARY_IMPL(torchaudio, PrivateUse1, library) {
  library.impl("_lfilter_core_loop", torch::CppFunction::makeFromBoxedFunction<&filter_boxed>());
  library.impl("forced_align", &forced_align);
}

}  // namespace
}  // namespace hekla::aten::ops
