// Compiled flex_attention. torch_hekla.compiler.flex writes the text of its functions.
#include <ATen/Context.h>
#include <torch/library.h>

#include <numbers>

#include "aten/core/checks.h"
#include "aten/core/operands.h"
#include "aten/ops/attention/call.h"
#include "gpu/compiler/sources.h"
#include "kernels/attention/flex.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;

class FlexCall {
 public:
  // `lists` are the counts and the indices of the partial blocks, and perhaps of the full ones.
  FlexCall(at::TensorList inputs, at::TensorList lists, at::IntArrayRef block, double scale,
           const std::string& text, bool changes_scores, at::TensorList operands,
           at::IntArrayRef words)
      : call(inputs.at(0), for_each_item(inputs.at(1), inputs[0]),
             for_each_item(inputs.at(2), inputs[0]), {}, 0, false, scale),
        modifiers{.source = gpu::add_source(text),
                  .changes_scores = changes_scores,
                  .summed_operand = -1,
                  .words = words.vec(),
                  .block_queries = block.at(0),
                  .block_keys = block.at(1)} {
    for (const Tensor& operand : operands) modifiers.operands.push_back(reach_of(operand));
    map_blocks(inputs[0], lists);
    call.problem().modifiers = &modifiers;
  }

  AttentionCall call;
  kernels::Modifiers modifiers;

 private:
  static Tensor for_each_item(const Tensor& tensor, const Tensor& query) {
    return tensor.expand({query.size(0), -1, -1, -1}).to(query.dtype());
  }

  void map_blocks(const Tensor& query, at::TensorList lists) {
    const kernels::Attention& problem = call.problem();
    const Tensor& counts = lists.at(0);
    const kernels::Dims all{problem.batch(), problem.heads(),
                            kernels::divide_up(problem.queries(), modifiers.block_queries),
                            kernels::divide_up(problem.keys(), modifiers.block_keys)};
    for (size_t index = 0; index < lists.size(); ++index) {
      const Tensor& list = lists[index];
      check_dtype("a block mask's lists", list, {at::kInt});
      TORCH_CHECK(list.dim() == (index % 2 == 0 ? 3 : 4) &&
                      list.sizes().slice(0, 3) == counts.sizes() &&
                      (list.size(0) == 1 || list.size(0) == all[0]) &&
                      (list.size(1) == 1 || list.size(1) == all[1]) && list.size(2) >= all[2],
                  "flex_attention: a block mask of ", list.sizes(), " does not suit the query ",
                  query.sizes());
    }
    blocks_ = query.new_empty({counts.size(0), counts.size(1), all[2], all[3]}, at::kByte);
    std::optional<kernels::BlockLists> full;
    if (lists.size() > 2) full = {view_of(lists[2]), view_of(lists.at(3))};
    kernels::map_blocks(view_of(blocks_), {view_of(counts), view_of(lists.at(1))}, full);
    modifiers.blocks = view_of(blocks_).expand(all);
  }

  Tensor blocks_;
};

// The log sums and the maxima are in powers of two. The latter are empty unless they are wanted.
std::tuple<Tensor, Tensor, Tensor> attend(at::TensorList inputs, at::TensorList lists,
                                          at::IntArrayRef block, double scale,
                                          const std::string& text, bool changes_scores,
                                          at::TensorList operands, at::IntArrayRef words,
                                          bool wants_maxima) {
  const gpu::OperatorScope scope("flex_attention");
  FlexCall flex(inputs, lists, block, scale, text, changes_scores, operands, words);
  const Tensor& query = inputs[0];
  const Tensor output = new_attention_result(query, inputs[2].size(3));
  const Tensor maxima =
      query.new_empty({query.size(0), query.size(1), wants_maxima ? query.size(2) : 0}, at::kFloat);
  if (wants_maxima) flex.modifiers.maxima = view_of(maxima);
  return {output, flex.call.run(output, {}).mul_(std::numbers::log2e),
          maxima.mul_(std::numbers::log2e)};
}

// `results` are the output, the log sums, the output's gradient and perhaps the log sums'. The last
// result has `count` gradients of what the scores' function reads, and is the operand at `place`.
std::tuple<Tensor, Tensor, Tensor, Tensor> attend_backward(
    at::TensorList inputs, at::TensorList lists, at::IntArrayRef block, double scale,
    const std::string& text, bool changes_scores, at::TensorList operands, at::IntArrayRef words,
    at::TensorList results, int64_t count, int64_t place) {
  const gpu::OperatorScope scope("flex_attention_backward");
  FlexCall flex(inputs, lists, block, scale, text, changes_scores, operands, words);
  const Tensor others = inputs[0].new_zeros({count}, at::kFloat);
  if (place >= 0) {
    at::globalContext().alertNotDeterministic("flex_attention's gradient of a captured tensor");
    TORCH_CHECK(place <= std::ssize(operands));
    flex.modifiers.operands.insert(flex.modifiers.operands.begin() + place, view_of(others));
    flex.modifiers.summed_operand = place;
  }
  const Tensor log_sums = results.at(1).mul(std::numbers::ln2).nan_to_num_(NAN, INFINITY, 0);
  const auto [query, key, value] =
      flex.call.run_backward(results.at(2).to(inputs[0].dtype()), results[0], log_sums, {},
                             results.size() > 3 ? results[3].mul(std::numbers::log2e) : Tensor());
  return {query, key.sum_to_size(inputs[1].sizes()), value.sum_to_size(inputs[2].sizes()), others};
}

TORCH_LIBRARY_FRAGMENT(_hekla, library) {
  const std::string shared =
      "(Tensor[] inputs, Tensor[] lists, SymInt[] block, float scale, str text, bool "
      "changes_scores, Tensor[] operands, SymInt[] words, ";
  library.def(
      ("flex_attention" + shared + "bool wants_maxima) -> (Tensor, Tensor, Tensor)").c_str());
  library.def(("flex_attention_backward" + shared +
               "Tensor[] results, SymInt count, int place) -> (Tensor, Tensor, Tensor, Tensor)")
                  .c_str());
}

TORCH_LIBRARY_IMPL(_hekla, PrivateUse1, library) {
  library.impl("flex_attention", &attend);
  library.impl("flex_attention_backward", &attend_backward);
}

}  // namespace
}  // namespace hekla::aten::ops
