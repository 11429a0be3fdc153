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
#include "gpu/parameters.glsl"

#define Value VALUE_TYPE(COMMON)
#include "kernels/map/functions/floating.glsl"

Index batch;
Index unit;

Value read_at(const int operand, Index offset) {
  const uint64_t address = parameters.operands[operand];
  return address == 0 ? 0 : LOAD(COMMON, address, offset);
}

Index offset_of(int gate, int gates) {
  return (batch * gates + gate) * parameters.units.value + unit;
}

Value read(const int operand, int gate, int gates) { return read_at(operand, offset_of(gate, gates)); }
Value read(const int operand) { return read(operand, 0, 1); }

Value biased(const int operand, const int bias, int gate, int gates) {
  return read(operand, gate, gates) + read_at(bias, gate * parameters.units.value + unit);
}

void write(const int operand, int gate, int gates, Value value) {
  STORE(COMMON, parameters.operands[operand], offset_of(gate, gates), value);
}
void write(const int operand, Value value) { write(operand, 0, 1, value); }

// The gates are input, forget, candidate and output. The workspace keeps their activations.
void lstm() {
  const int kHidden = 0, kCell = 1, kWorkspace = 2;
  const int kInputGates = 3, kHiddenGates = 4, kInputBias = 5, kHiddenBias = 6, kOldCell = 7;
  Value gates[4];
  [[unroll]] for (int gate = 0; gate < 4; ++gate) {
    const Value sum =
        biased(kInputGates, kInputBias, gate, 4) + biased(kHiddenGates, kHiddenBias, gate, 4);
    gates[gate] = gate == 2 ? precise_tanh(sum) : logistic(sum);
  }
  const Value cell = gates[1] * read(kOldCell) + gates[0] * gates[2];
  write(kCell, cell);
  write(kHidden, gates[3] * precise_tanh(cell));
  [[unroll]] for (int gate = 0; gate < 4; ++gate) write(kWorkspace, gate, 4, gates[gate]);
}

void lstm_backward() {
  const int kGatesGradient = 0, kOldCellGradient = 1;
  const int kHiddenGradient = 2, kCellGradient = 3, kOldCell = 4, kCell = 5, kWorkspace = 6;
  Value gates[4];
  [[unroll]] for (int gate = 0; gate < 4; ++gate) gates[gate] = read(kWorkspace, gate, 4);
  const Value squashed = precise_tanh(read(kCell));
  const Value hidden = read(kHiddenGradient);
  const Value cell = read(kCellGradient) + hidden * gates[3] * (1 - squashed * squashed);
  const Value old_cell = read(kOldCell);
  write(kGatesGradient, 0, 4, cell * gates[2] * gates[0] * (1 - gates[0]));
  write(kGatesGradient, 1, 4, cell * old_cell * gates[1] * (1 - gates[1]));
  write(kGatesGradient, 2, 4, cell * gates[0] * (1 - gates[2] * gates[2]));
  write(kGatesGradient, 3, 4, hidden * squashed * gates[3] * (1 - gates[3]));
  write(kOldCellGradient, cell * gates[1]);
}

// The gates are reset, update and candidate. The workspace keeps their activations, the old state,
// and the old state's part of the candidate.
void gru() {
  const int kHidden = 0, kWorkspace = 1;
  const int kInputGates = 2, kHiddenGates = 3, kInputBias = 4, kHiddenBias = 5, kOld = 6;
  Value kept[5];
  [[unroll]] for (int gate = 0; gate < 2; ++gate) {
    kept[gate] = logistic(biased(kInputGates, kInputBias, gate, 3) +
                          biased(kHiddenGates, kHiddenBias, gate, 3));
  }
  kept[3] = read(kOld);
  kept[4] = biased(kHiddenGates, kHiddenBias, 2, 3);
  kept[2] = precise_tanh(biased(kInputGates, kInputBias, 2, 3) + kept[0] * kept[4]);
  write(kHidden, kept[2] + kept[1] * (kept[3] - kept[2]));
  [[unroll]] for (int part = 0; part < 5; ++part) write(kWorkspace, part, 5, kept[part]);
}

void gru_backward() {
  const int kInputGatesGradient = 0, kHiddenGatesGradient = 1, kOldGradient = 2;
  const int kHiddenGradient = 3, kWorkspace = 4;
  Value kept[5];
  [[unroll]] for (int part = 0; part < 5; ++part) kept[part] = read(kWorkspace, part, 5);
  const Value hidden = read(kHiddenGradient);
  Value gates[3];
  gates[2] = hidden * (1 - kept[1]) * (1 - kept[2] * kept[2]);
  gates[1] = hidden * (kept[3] - kept[2]) * kept[1] * (1 - kept[1]);
  gates[0] = gates[2] * kept[4] * kept[0] * (1 - kept[0]);
  [[unroll]] for (int gate = 0; gate < 3; ++gate) {
    write(kInputGatesGradient, gate, 3, gates[gate]);
    write(kHiddenGatesGradient, gate, 3, gate == 2 ? gates[2] * kept[0] : gates[gate]);
  }
  write(kOldGradient, hidden * kept[1]);
}

void main() {
  batch = Index(group_index()) * WORKGROUP_SIZE + Index(gl_LocalInvocationIndex);
  if (batch >= parameters.count) return;
  unit = peel(batch, parameters.units);
  FUNCTION();
}
