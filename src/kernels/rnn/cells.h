// The gates of LSTM and GRU cells, after their matrix products.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "kernels/core/view.h"

namespace hekla::kernels {

// Five gates, each with an exponential.
inline constexpr double kOperationsPerCell = 200;

// Runs a function of cells.glsl, which lists its operands, for each element of `state`: a matrix of
// batch by hidden size. All operands are contiguous and of its dtype. An absent one is empty.
void run_cell(const char* function, const View& state, std::initializer_list<gpu::Range> outputs,
              std::initializer_list<gpu::Range> inputs);

}  // namespace hekla::kernels
