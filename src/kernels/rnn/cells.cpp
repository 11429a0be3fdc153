#include "kernels/rnn/cells.h"

#include "gpu/launch.h"
#include "kernels/core/indexing.h"

namespace hekla::kernels {
namespace {

constexpr size_t kOperands = 8;
// The widest operand is a GRU's workspace.
constexpr int64_t kMostGates = 5;

}  // namespace

void run_cell(const char* function, const View& state, std::initializer_list<gpu::Range> outputs,
              std::initializer_list<gpu::Range> inputs) {
  if (state.empty()) return;
  const IndexWidth width(state.numel() * kMostGates);
  gpu::Launch launch(state.device(), "kernels/rnn/cells.glsl");
  launch.define("FUNCTION", function).define("COMMON", glsl_name(state.dtype));
  width.define(launch);
  for (const gpu::Range& output : outputs) launch.writes(output);
  for (const gpu::Range& input : inputs) launch.reads(input);
  for (size_t used = outputs.size() + inputs.size(); used < kOperands; ++used) launch.reads({});
  width.push(launch, state.numel());
  width.push_divisor(launch, state.sizes[1]);
  launch.computes(state.numel(), kOperationsPerCell);
  launch.dispatch(divide_up(state.numel(), gpu::kDefaultWorkgroupSize));
}

}  // namespace hekla::kernels
