#include "gpu/launch.h"

#include <limits>

#include "gpu/device.h"
#include "gpu/vulkan/context.h"
#include "gpu/vulkan/pipelines.h"

namespace hekla::gpu {

Launch::Launch(Device& device, const char* source, int workgroup_size) : device_(device) {
  dispatch_.variant.source = source;
  dispatch_.variant.device = &device.capabilities();
  dispatch_.variant.workgroup_size = workgroup_size;
}

Launch& Launch::operand(const Range& range, bool writes) {
  if (range.empty()) return push<uint64_t>(0);
  const int owner = device_of(range.origin);
  if (owner != device_.index()) {
    refuse_if_unbacked(range.origin);
    const bool is_ours = owner >= 0 && owner < kMaxDevices;
    raise(ErrorKind::Runtime, current_operator(),
          ": Expected all tensors to be on the same device, but found hekla:", device_.index(),
          " and ", is_ours ? join("hekla:", owner) : "cpu (or a tensor without storage)",
          ". Move them with .to(device).");
  }
  dispatch_.accesses.push_back({range, writes});
  return push(device_.context().vulkan_address(range.origin));
}

bool Launch::can_be_built() const {
  Pipeline& pipeline = device_.pipelines().request(dispatch_.variant);
  try {
    device_.pipelines().finish(pipeline);
  } catch (const std::exception&) {
    device_.context().refuse_if_lost();
    if (Pipelines::is_worth_retrying(pipeline)) throw;
    return false;
  }
  return true;
}

void Launch::dispatch(int64_t groups) {
  if (groups <= 0) return;
  if (groups > std::numeric_limits<int32_t>::max()) {
    raise(ErrorKind::Value, current_operator(), ": ", groups,
          " workgroups are more than one launch can have. Split the input.");
  }
  align(4);
  const size_t bytes = Dispatch::kHeaderBytes + dispatch_.parameters.size();
  if (bytes > device_.context().adapter.push_constant_bytes) define("PARAMETERS_IN_BUFFER", 1);
  dispatch_.groups = static_cast<uint32_t>(groups);
  device_.stream().dispatch(dispatch_);
}

void Launch::dispatch_held(int64_t groups, const EpilogueTarget& target) {
  if (groups > 0 && groups <= dispatch_.variant.device->max_groups) {
    dispatch_.groups = static_cast<uint32_t>(groups);
    if (device_.stream().hold(dispatch_, target)) return;
  }
  dispatch(groups);
}

bool Launch::join_as_epilogue(const EpilogueTarget& target) {
  return device_.stream().join(dispatch_, target);
}

}  // namespace hekla::gpu
