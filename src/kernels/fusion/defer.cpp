#include "kernels/fusion/defer.h"

#include <algorithm>
#include <memory>

#include "kernels/fusion/pending_graph.h"

namespace hekla::kernels::fusion {
namespace {

// False if fusion is off, or if `action` says so.
template <class Action>
bool with_graph(gpu::Device& device, Action action) {
  return device.stream().with_pending(
      [&](std::unique_ptr<gpu::Pending>& pending, gpu::Outlet& outlet) {
        if (!pending) pending = std::make_unique<PendingGraph>(device);
        return action(static_cast<PendingGraph&>(*pending), outlet);
      });
}

}  // namespace

Description::Description(const Operation& operation, const Dims& sizes)
    : operation(operation), is_fusable_(sizes.size() <= kMostDims) {
  this->operation.rank = static_cast<int16_t>(sizes.size());
  if (is_fusable_) std::ranges::copy(sizes, this->operation.sizes.begin());
}

Description& Description::add(Role role, DType dtype, const gpu::Range& range, const Dims& strides,
                              int64_t length) {
  // Doubles made of integers take too much code.
  is_fusable_ &= dtype != DType::Float64 && operation.common != DType::Float64;
  if (!is_fusable_) return *this;
  Operand& operand = operands.emplace_back();
  std::ranges::copy(strides, operand.strides.begin());
  operand.length = static_cast<int32_t>(length);
  operand.role = role;
  operand.dtype = dtype;
  if (!range.empty()) operand.misalignment = range.origin % kVectorBytes;
  ranges.push_back(range);
  return *this;
}

Description& Description::add_constant(DType dtype, uint64_t bits) {
  return add(Role::Constant, dtype, {bits, 0, 0}, {});
}

void Description::dispatch(gpu::Launch& launch, int64_t groups,
                           std::span<const Streamed> streamed) const {
  if (groups <= 0) return;
  const gpu::Dispatch& dispatch = launch.finish(groups);
  const auto defer = [&](PendingGraph& graph, gpu::Outlet& outlet) {
    return graph.add({operation, operands, ranges}, streamed, dispatch, outlet);
  };
  if (!is_fusable_ || !with_graph(launch.device(), defer))
    launch.device().stream().dispatch(dispatch);
}

void dispatch_producer(gpu::Launch& launch, int64_t groups, const gpu::Range& result, DType dtype,
                       int64_t count, int vector_width, bool takes_generated,
                       std::span<const Streamed> streamed) {
  if (value_type(dtype) != DType::Float32 || result.origin != result.begin ||
      result.end - result.begin != static_cast<uint64_t>(count * size_of(dtype)) ||
      launch.number("INDEX_BITS") != 32) {
    launch.dispatch(groups);
    return;
  }
  Description({.vector_width = vector_width,
               .kind = Kind::Producer,
               .common = dtype,
               .takes_generated = takes_generated},
              {count})
      .add(Role::Written, dtype, result, {1})
      .dispatch(launch, groups, streamed);
}

void dispatch_consumer(gpu::Launch& launch, int64_t groups, std::span<const Streamed> streamed) {
  if (groups <= 0) return;
  const gpu::Dispatch& dispatch = launch.finish(groups);
  const auto hold = [&](PendingGraph& graph, gpu::Outlet& outlet) {
    return graph.hold(streamed, dispatch, outlet);
  };
  if (streamed.empty() || launch.number("INDEX_BITS") != 32 || !with_graph(launch.device(), hold)) {
    launch.device().stream().dispatch(dispatch);
  }
}

void expect_epilogue(gpu::Device& device) {
  with_graph(device, [](PendingGraph& graph, gpu::Outlet& /*outlet*/) {
    graph.expect_epilogue();
    return true;
  });
}

bool join_producer(gpu::Launch& epilogue, const gpu::Range& result, DType dtype) {
  return with_graph(epilogue.device(), [&](PendingGraph& graph, gpu::Outlet& outlet) {
    return graph.join(epilogue.finish(1), result, dtype, outlet);
  });
}

}  // namespace hekla::kernels::fusion
