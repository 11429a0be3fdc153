// All the steps of a recurrent layer, recorded in one call.
//
// A sequence is a matrix with the rows of each step one after another. A step has a row for each of
// the first so many samples, as in PyTorch's packed sequences. All views are contiguous, except
// that the weight and the rows of `sequence` may have any strides. None is empty.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "kernels/core/view.h"
#include "kernels/gemm/precision.h"

namespace hekla::kernels {

// The CELL values of step.glsl.
enum class CellKind : uint8_t { Lstm, Gru, Tanh, Relu };

constexpr int64_t gate_count(CellKind cell) {
  return cell == CellKind::Lstm ? 4 : (cell == CellKind::Gru ? 3 : 1);
}
// The values for each hidden unit in a row of the workspace.
constexpr int64_t kept_count(CellKind cell) { return gate_count(cell) > 1 ? 5 : 1; }

// One direction of a layer; a second one runs from the last step to the first. The backward pass
// has gradients in place of the states, the sequence and the gates.
struct Direction {
  View hidden_weight;
  std::optional<View> hidden_bias;  // Forward only.
  // Each sample's first state, which becomes its last. Only the forward pass's hidden state has the
  // layer's dtype; the others have its value type.
  View hidden;
  std::optional<View> cell;
  View sequence;                   // The hidden state after each step.
  View input_gates;                // The input's products.
  View hidden_gates;               // Backward only. The same as the input's, unless in a GRU.
  std::optional<View> workspace;   // What the forward pass keeps, if there will be a backward one.
  std::optional<View> old_hidden;  // Likewise, the hidden state before each step.
};

struct Recurrence {
  CellKind cell;
  std::span<const int64_t> batch_sizes;
  std::span<const Direction> directions;
  Precision allowed;
};

void run_steps(const Recurrence& layer);
void run_steps_backward(const Recurrence& layer);

}  // namespace hekla::kernels
