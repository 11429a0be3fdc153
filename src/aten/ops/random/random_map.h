// Starts a map whose function draws random numbers.
#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <optional>

#include "aten/core/operands.h"
#include "aten/device/generator.h"
#include "kernels/elementwise/elementwise.h"

namespace hekla::aten {

// Moves the generator on. Each element gets `words` random 32-bit words.
inline kernels::Map sampling_map(kernels::MapFunction function, kernels::DType common,
                                 const at::TensorBase& output,
                                 const std::optional<at::Generator>& generator, int words) {
  // Every offset names a stream of its own. Programs written for CUDA expect multiples of four.
  const RandomState state = reserve_random(generator, output.device(), 4);
  // PyTorch fills tensors of any rank.
  const bool is_deep = output.dim() > static_cast<int64_t>(kernels::kMaxRank);
  kernels::Map map(function, common,
                   view_of(is_deep ? at::TensorBase(at::Tensor(output).squeeze()) : output));
  map.random(state.seed, state.offset, words, state.stored);
  return map;
}

}  // namespace hekla::aten
