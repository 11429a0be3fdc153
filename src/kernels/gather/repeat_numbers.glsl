// Each thread checks one count, and searches the running totals for the number at one position.

#include "kernels/glsl/types.glsl"

struct Parameters {
  uint64_t target;
  uint64_t totals;
  int64_t positions;
  int64_t numbers;
  int checks_size;
};
#include "gpu/compiler/parameters.glsl"

int64_t total_of(int64_t number) { return number < 0 ? 0l : LOAD(i64, parameters.totals, number); }

void main() {
  const int64_t position = int64_t(group_index()) * WORKGROUP_SIZE + gl_LocalInvocationIndex;
  if (position < parameters.numbers) {
    const int64_t total = total_of(position);
    const int64_t count = total - total_of(position - 1);
    if (count < 0) report_fault(FAULT_NEGATIVE_COUNT, count, 0);
    if (parameters.checks_size != 0 && position == parameters.numbers - 1 &&
        total != parameters.positions) {
      report_fault(FAULT_SIZE_MISMATCH, total, parameters.positions);
    }
  }
  if (position >= parameters.positions) return;
  int64_t number = 0;
  for (int64_t left = parameters.numbers; left > 1; left -= left >> 1) {
    if (total_of(number + (left >> 1) - 1) <= position) number += left >> 1;
  }
  STORE(ELEMENT, parameters.target, position, number);
}
