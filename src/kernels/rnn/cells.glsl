// The gates of LSTM and GRU cells: FUNCTION, with a thread for each hidden unit of each sample.
//
// An operand has a row for each sample, in which its gates lie one after another. Each function
// names its operands, outputs first. A null input reads as zeros.

#include "kernels/glsl/indexing.glsl"
#include "kernels/glsl/types.glsl"

struct Parameters {
  uint64_t operands[8];
  Index count;
  Divisor units;
};
#include "gpu/compiler/parameters.glsl"

#include "kernels/rnn/gates.glsl"

Index batch;
Index unit;

Value read_at(const int operand, Index offset) {
  const uint64_t address = parameters.operands[operand];
  return address == 0 ? 0 : LOAD(COMMON, address, offset);
}

Index offset_of(int gate, int gates) {
  return (batch * gates + gate) * parameters.units.value + unit;
}

Value read(const int operand, int gate, int gates) {
  return read_at(operand, offset_of(gate, gates));
}
Value read(const int operand) { return read(operand, 0, 1); }

Value biased(const int operand, const int bias, int gate, int gates) {
  return read(operand, gate, gates) + read_at(bias, gate * parameters.units.value + unit);
}

void write(const int operand, int gate, int gates, Value value) {
  STORE(COMMON, parameters.operands[operand], offset_of(gate, gates), value);
}
void write(const int operand, Value value) { write(operand, 0, 1, value); }

// The workspace keeps the gates' activations.
void lstm() {
  const int kHidden = 0, kCell = 1, kWorkspace = 2;
  const int kInputGates = 3, kHiddenGates = 4, kInputBias = 5, kHiddenBias = 6, kOldCell = 7;
  Value gates[4];
  [[unroll]] for (int gate = 0; gate < 4; ++gate) {
    gates[gate] =
        biased(kInputGates, kInputBias, gate, 4) + biased(kHiddenGates, kHiddenBias, gate, 4);
  }
  open_lstm_gates(gates);
  const Value cell = lstm_cell(gates, read(kOldCell));
  write(kCell, cell);
  write(kHidden, lstm_hidden(gates, cell));
  [[unroll]] for (int gate = 0; gate < 4; ++gate)
    write(kWorkspace, gate, 4, gates[gate]);
}

void lstm_backward() {
  const int kGatesGradient = 0, kOldCellGradient = 1;
  const int kHiddenGradient = 2, kCellGradient = 3, kOldCell = 4, kCell = 5, kWorkspace = 6;
  Value gates[4];
  [[unroll]] for (int gate = 0; gate < 4; ++gate)
    gates[gate] = read(kWorkspace, gate, 4);
  write(kOldCellGradient, lstm_gradients(gates, read(kOldCell), read(kCell), read(kHiddenGradient),
                                         read(kCellGradient)));
  [[unroll]] for (int gate = 0; gate < 4; ++gate)
    write(kGatesGradient, gate, 4, gates[gate]);
}

void gru() {
  const int kHidden = 0, kWorkspace = 1;
  const int kInputGates = 2, kHiddenGates = 3, kInputBias = 4, kHiddenBias = 5, kOld = 6;
  Value from_input[3];
  Value from_hidden[3];
  [[unroll]] for (int gate = 0; gate < 3; ++gate) {
    from_input[gate] = biased(kInputGates, kInputBias, gate, 3);
    from_hidden[gate] = biased(kHiddenGates, kHiddenBias, gate, 3);
  }
  Value kept[5];
  write(kHidden, gru_hidden(from_input, from_hidden, read(kOld), kept));
  [[unroll]] for (int part = 0; part < 5; ++part)
    write(kWorkspace, part, 5, kept[part]);
}

void gru_backward() {
  const int kInputGatesGradient = 0, kHiddenGatesGradient = 1, kOldGradient = 2;
  const int kHiddenGradient = 3, kWorkspace = 4;
  Value kept[5];
  [[unroll]] for (int part = 0; part < 5; ++part)
    kept[part] = read(kWorkspace, part, 5);
  Value to_input[3];
  Value to_hidden[3];
  write(kOldGradient, gru_gradients(kept, read(kHiddenGradient), to_input, to_hidden));
  [[unroll]] for (int gate = 0; gate < 3; ++gate) {
    write(kInputGatesGradient, gate, 3, to_input[gate]);
    write(kHiddenGatesGradient, gate, 3, to_hidden[gate]);
  }
}

void main() {
  batch = Index(group_index()) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  if (batch >= parameters.count) return;
  unit = peel(batch, parameters.units);
  FUNCTION();
}
