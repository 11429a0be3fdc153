// One step of a recurrent layer, or with BACKWARD of its gradient, with a thread for each hidden
// unit of each sample. steps.h describes the operands, which here begin at the step's first row.
// With UNITS, resident.glsl walks many steps, and the operands begin at the sequence's first row.
//
// CELL is LSTM, GRU, TANH or RELU, and has GATES gates and KEPT values in a row of the workspace.
// COMMON is the layer's dtype, and SUM that of the states and of the shares of the hidden product.

#include "kernels/glsl/loops.glsl"
#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

#define LSTM 0
#define GRU 1
#define TANH 2
#define RELU 3

struct Parameters {
#ifdef UNITS
  uint64_t weight;
#else
  uint64_t shares;
#endif
  uint64_t hidden;
  uint64_t cell;
  uint64_t sequence;
  uint64_t workspace;
  uint64_t input_gates;
#if BACKWARD
  uint64_t hidden_gates;
#else
  uint64_t hidden_bias;
  uint64_t old_hidden;
#endif
  Index count;
#ifdef UNITS
  Index weight_strides[2];
  Index first_row;
  Index row_step;
  Index goes_on;  // Whether a step came before these.
#else
  Index share_count;
  Index share_stride;
#endif
  Index sequence_stride;
  Divisor units;
};
#include "gpu/compiler/parameters.glsl"

#include "kernels/rnn/gates.glsl"

#define PRODUCTS (BACKWARD != 0 ? 1 : GATES)

Index sample_number;
Index row;
Index unit;

Index at(int part, int parts) { return (row * parts + part) * parameters.units.value + unit; }
#define STATE (sample_number * parameters.units.value + unit)

#ifdef UNITS
#include "kernels/rnn/resident.glsl"
#else
#define pass_on(part, value)

// Returns whether this thread takes the step.
bool add_shares(inout Value sums[PRODUCTS]) {
  const int kTogether = 4;
  for (Index first = 0; first < parameters.share_count; first += kTogether) {
    FOR(next, kTogether)
      FOR(part, PRODUCTS) {
        const Index share = min(first + next, parameters.share_count - 1);
        const Value value =
            LOAD(SUM, parameters.shares, share * parameters.share_stride + at(part, PRODUCTS));
        sums[part] += share == first + next ? value : 0;
      }
  }
  return true;
}
#endif

#if BACKWARD
void take_step() {
  Value kept[KEPT];
  FOR(part, KEPT) kept[part] = LOAD(COMMON, parameters.workspace, at(part, KEPT));
  Value hidden[1] = {LOAD(SUM, parameters.hidden, STATE) +
                     LOAD(COMMON, parameters.sequence, row * parameters.sequence_stride + unit)};
#if CELL == LSTM
  const Value cell_gradient = LOAD(SUM, parameters.cell, STATE);
#endif
  if (!add_shares(hidden)) return;
  Value gates[GATES];
  Value passed = 0;
#if CELL == LSTM
  FOR(gate, GATES) gates[gate] = kept[gate];
  const Value old_cell =
      lstm_gradients(gates, kept[4], lstm_cell(gates, kept[4]), hidden[0], cell_gradient);
  STORE(SUM, parameters.cell, STATE, old_cell);
#elif CELL == GRU
  Value to_hidden[GATES];
  passed = gru_gradients(kept, hidden[0], gates, to_hidden);
  FOR(gate, GATES) STORE(COMMON, parameters.hidden_gates, at(gate, GATES), to_hidden[gate]);
  FOR(gate, GATES) pass_on(gate, to_hidden[gate]);
#elif CELL == TANH
  gates[0] = hidden[0] * (1 - kept[0] * kept[0]);
#else
  gates[0] = kept[0] <= 0 ? 0 : hidden[0];
#endif
#if CELL != GRU
  FOR(gate, GATES) pass_on(gate, gates[gate]);
#endif
  STORE(SUM, parameters.hidden, STATE, passed);
  FOR(gate, GATES) STORE(COMMON, parameters.input_gates, at(gate, GATES), gates[gate]);
}
#else
void take_step() {
  const Value old = LOAD(COMMON, parameters.hidden, STATE);
  Value gates[GATES];
  Value from_hidden[GATES];
  FOR(gate, GATES) {
    gates[gate] = LOAD(COMMON, parameters.input_gates, at(gate, GATES));
    from_hidden[gate] = 0;
#if HAS_BIAS
    from_hidden[gate] = LOAD(COMMON, parameters.hidden_bias, gate * parameters.units.value + unit);
#endif
  }
  Value kept[KEPT];
#if CELL == LSTM
  kept[4] = LOAD(SUM, parameters.cell, STATE);
#endif
  if (!add_shares(from_hidden)) return;
#if CELL == LSTM
  FOR(gate, GATES) gates[gate] += from_hidden[gate];
  open_lstm_gates(gates);
  FOR(gate, GATES) kept[gate] = gates[gate];
  const Value cell = lstm_cell(gates, kept[4]);
  STORE(SUM, parameters.cell, STATE, cell);
  const Value hidden = lstm_hidden(gates, cell);
#elif CELL == GRU
  const Value hidden = gru_hidden(gates, from_hidden, old, kept);
#else
  const Value sum = gates[0] + from_hidden[0];
  const Value hidden = CELL == TANH ? precise_tanh(sum) : (sum < 0 ? 0 : sum);
  kept[0] = hidden;
#endif
  pass_on(0, hidden);
  STORE(COMMON, parameters.hidden, STATE, hidden);
  STORE(COMMON, parameters.sequence, row * parameters.sequence_stride + unit, hidden);
  if (parameters.workspace == 0) return;
  STORE(COMMON, parameters.old_hidden, at(0, 1), old);
  FOR(part, KEPT) STORE(COMMON, parameters.workspace, at(part, KEPT), kept[part]);
}
#endif

#ifndef UNITS
void main() {
  row = Index(group_index()) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  if (row >= parameters.count) return;
  unit = peel(row, parameters.units);
  sample_number = row;
  take_step();
}
#endif
