// The arithmetic of LSTM and GRU cells, in the value type of COMMON.

#define Value VALUE_TYPE(COMMON)
#include "kernels/elementwise/functions/floating.glsl"

// Turns the sums of the input, forget, candidate and output gates into their activations.
void open_lstm_gates(inout Value gates[4]) {
  [[unroll]] for (int gate = 0; gate < 4; ++gate) {
    gates[gate] = gate == 2 ? precise_tanh(gates[gate]) : logistic(gates[gate]);
  }
}

Value lstm_cell(Value gates[4], Value old_cell) {
  return gates[1] * old_cell + gates[0] * gates[2];
}
Value lstm_hidden(Value gates[4], Value cell) { return gates[3] * precise_tanh(cell); }

// Turns the activations into the gradients of their sums, and returns the old cell's gradient.
Value lstm_gradients(inout Value gates[4], Value old_cell, Value cell, Value hidden_gradient,
                     Value cell_gradient) {
  const Value opened[4] = gates;
  const Value squashed = precise_tanh(cell);
  const Value total = cell_gradient + hidden_gradient * opened[3] * (1 - squashed * squashed);
  gates[0] = total * opened[2] * opened[0] * (1 - opened[0]);
  gates[1] = total * old_cell * opened[1] * (1 - opened[1]);
  gates[2] = total * opened[0] * (1 - opened[2] * opened[2]);
  gates[3] = hidden_gradient * squashed * opened[3] * (1 - opened[3]);
  return total * opened[1];
}

// The gates are reset, update and candidate. `kept` gets their activations, the old state, and the
// old state's part of the candidate. Returns the new state.
Value gru_hidden(Value from_input[3], Value from_hidden[3], Value old, out Value kept[5]) {
  [[unroll]] for (int gate = 0; gate < 2; ++gate)
    kept[gate] = logistic(from_input[gate] + from_hidden[gate]);
  kept[3] = old;
  kept[4] = from_hidden[2];
  kept[2] = precise_tanh(from_input[2] + kept[0] * kept[4]);
  return kept[2] + kept[1] * (kept[3] - kept[2]);
}

// Returns the part of the old state's gradient that does not pass through the gates.
Value gru_gradients(Value kept[5], Value hidden_gradient, out Value to_input[3],
                    out Value to_hidden[3]) {
  to_input[2] = hidden_gradient * (1 - kept[1]) * (1 - kept[2] * kept[2]);
  to_input[1] = hidden_gradient * (kept[3] - kept[2]) * kept[1] * (1 - kept[1]);
  to_input[0] = to_input[2] * kept[4] * kept[0] * (1 - kept[0]);
  to_hidden = to_input;
  to_hidden[2] *= kept[0];
  return hidden_gradient * kept[1];
}
