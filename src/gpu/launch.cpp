#include "gpu/launch.h"

#include <limits>

#include "gpu/device.h"
#include "gpu/vulkan/context.h"
#include "gpu/vulkan/pipelines.h"

namespace hekla::gpu {
namespace {

thread_local uint64_t thread_tag = 0;

}  // namespace

void set_launch_tag(uint64_t tag) { thread_tag = tag; }
uint64_t launch_tag() { return thread_tag; }

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): clearing the parameters would be slow.
Launch::Launch(Device& device, const char* source, int workgroup_size) : device_(device) {
  variant_.source = source;
  variant_.device = &device.capabilities();
  variant_.workgroup_size = workgroup_size;
}

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): as above.
Launch::Launch(const Launch& other)
    : device_(other.device_),
      variant_(other.variant_),
      accesses_(other.accesses_),
      operations_(other.operations_),
      is_on_matrix_units_(other.is_on_matrix_units_),
      tag_(other.tag_),
      caller_(other.caller_),
      size_(other.size_) {
  std::memcpy(parameters_.data(), other.parameters_.data(), size_);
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
  accesses_.push_back({range, writes});
  return push(device_.context().vulkan_address(range.origin));
}

bool Launch::can_be_built() const {
  Pipeline& pipeline = device_.pipelines().request(variant_);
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
  if (kHeaderBytes + size_ > device_.context().adapter.push_constant_bytes) {
    define("PARAMETERS_IN_BUFFER", 1);
  }
  device_.stream().dispatch(*this, static_cast<uint32_t>(groups));
}

void Launch::dispatch_open(int64_t groups, const Opening& opening) {
  if (groups > 0 && !device_.stream().hold(*this, groups, opening)) dispatch(groups);
}

bool Launch::follow(const Opening& opening) { return device_.stream().join(*this, opening); }

void Launch::raise_too_many_parameters() {
  raise(ErrorKind::Value, current_operator(), ": the kernel's parameters exceed ",
        kMostParameterBytes, " bytes. Use fewer dimensions or tensors.");
}

}  // namespace hekla::gpu
