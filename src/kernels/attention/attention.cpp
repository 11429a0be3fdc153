#include "kernels/attention/attention.h"

#include "kernels/attention/chunked.h"
#include "kernels/attention/decode.h"
#include "kernels/attention/flash.h"
#include "kernels/attention/operands.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/gemm/gemm.h"

namespace hekla::kernels {
namespace {

// Each row of a view as a matrix of its own.
Matrices rows_apart(const View& view) {
  Axis rows;
  for (int dim = 0; dim < 3; ++dim) rows.add({view.sizes[dim], view.strides[dim]});
  return {view, rows, {}, view.rank() == 4 ? Axis(view.sizes[3], view.strides[3]) : Axis()};
}

// Sequences may leave parts of a result as they are.
InVectors::Use use_of_results(const Attention& attention) {
  return attention.sequences != nullptr ? InVectors::Use::Read : InVectors::Use::Written;
}

// The same attention, on inputs that are in vectors.
struct FlashInputs {
  explicit FlashInputs(const Attention& given)
      : query(given.query), key(given.key), value(given.value), attention(given) {
    attention.query = query.view();
    attention.key = key.view();
    attention.value = value.view();
  }

  InVectors query;
  InVectors key;
  InVectors value;
  Attention attention;
};

}  // namespace

bool suits_flash(const Attention& attention) {
  constexpr int64_t kMostPositions = int64_t{1} << 30;
  // A position, a bound of the band and its shift must add up within an int.
  const bool adds_positions = attention.band || attention.sequences != nullptr;
  const auto fits = [&](const View& view) {
    return view.sizes[3] <= kMostFlashFeatures && view.sizes[1] * view.sizes[2] < kMostPositions &&
           (!adds_positions || view.sizes[2] < kMostPositions / 4);
  };
  // The kernels compare products before they scale them.
  return attention.query.dtype != DType::Float64 &&
         (static_cast<float>(attention.scale) > 0 || attention.adjusts_scores()) &&
         fits(attention.query) && fits(attention.value);
}

void attend(const Attention& attention) {
  if (!suits_flash(attention)) {
    attend_in_chunks(attention);
    return;
  }
  FlashInputs inputs(attention);
  const InVectors output(attention.output, use_of_results(attention));
  inputs.attention.output = output.view();
  suits_decoding(attention) ? flash_decode(inputs.attention) : flash_attention(inputs.attention);
  output.write_back();
}

void attend_backward(const Attention& attention, const AttentionGradients& gradients) {
  // The mean of each row's weight gradients, under its weights, is output · its gradient.
  gpu::Device& device = attention.query.device();
  const Temporary means(device, attention.log_sums.dtype, attention.log_sums.sizes);
  gemm(device, {rows_apart(means.view()), rows_apart(attention.output),
                rows_apart(gradients.output).transposed()});
  if (gradients.log_sums) {
    Map({"kernels/elementwise/functions/arithmetic.glsl", "add"}, means.view().dtype, means.view())
        .input(means.view())
        .input(*gradients.log_sums)
        .input(Scalar(-1))
        .run();
  }
  if (!suits_flash(attention)) {
    attend_backward_in_chunks(attention, gradients, means.view());
    return;
  }
  const FlashInputs inputs(attention);
  const InVectors given(gradients.output);
  const InVectors query(gradients.query, use_of_results(attention));
  const InVectors key(gradients.key, use_of_results(attention));
  const InVectors value(gradients.value, use_of_results(attention));
  flash_attention_backward(inputs.attention, {given.view(), query.view(), key.view(), value.view()},
                           means.view());
  for (const InVectors* result : {&query, &key, &value}) result->write_back();
}

}  // namespace hekla::kernels
