#include "gpu/launch.h"

#include <algorithm>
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

Launch& Launch::operand(const Range& range, bool writes, int64_t shift) {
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
  device_.replicas().use(range, writes);
  align(sizeof(Address));
  dispatch_.accesses.push_back({range, writes, static_cast<uint32_t>(dispatch_.parameters.size())});
  return push(device_.context().vulkan_address(range.origin) + shift);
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
  if (groups > 0) device_.stream().dispatch(finish(groups));
}

const Dispatch& Launch::finish(int64_t groups) {
  if (groups > std::numeric_limits<int32_t>::max()) {
    raise(ErrorKind::Value, current_operator(), ": ", groups,
          " workgroups are more than one launch can have. Split the input.");
  }
  align(4);
  const size_t bytes = Dispatch::kHeaderBytes + dispatch_.parameters.size();
  if (bytes > device_.context().adapter.push_constant_bytes) define("PARAMETERS_IN_BUFFER", 1);
  dispatch_.groups = static_cast<uint32_t>(groups);
  return dispatch_;
}

int64_t Launch::number(std::string_view name) const {
  for (const Definition& definition : dispatch_.variant.definitions) {
    if (definition.name[0] == name[0] && definition.name == name) return definition.number;
  }
  return 0;
}

Launch& Launch::restart(const char* source) {
  dispatch_.variant.source = source;
  dispatch_.variant.workgroup_size = kDefaultWorkgroupSize;
  dispatch_.variant.definitions.clear();
  dispatch_.parameters.clear();
  return forget_accesses();
}

Launch& Launch::forget_access(const Range& range) {
  auto& accesses = dispatch_.accesses;
  const auto gone = std::ranges::remove_if(
      accesses, [&](const Access& access) { return access.range.overlaps(range); });
  accesses.resize(accesses.size() - gone.size());
  return *this;
}

Launch& Launch::redirect(const Range& from, const Range& to) {
  for (Access& access : dispatch_.accesses) {
    if (!access.writes || access.range.origin != from.origin) continue;
    access.range = to;
    dispatch_.parameters.replace(access.place, device_.context().vulkan_address(to.origin));
  }
  return *this;
}

Launch& Launch::extend(size_t words, double operations) {
  // A launch has one rate, and the matrix units' is about this many times the plain one.
  constexpr double kMatrixSpeedup = 8;
  dispatch_.operations += operations * (dispatch_.is_on_matrix_units ? kMatrixSpeedup : 1);
  return align(sizeof(uint64_t)).define("EPILOGUE_WORDS", std::max<size_t>(words, 1));
}

Launch& Launch::append(const Dispatch& other) {
  extend(other.parameters.size() / sizeof(uint64_t), other.operations);
  for (const Access& access : other.accesses) dispatch_.accesses.push_back(access);
  dispatch_.parameters.append(other.parameters.data(), other.parameters.size());
  return other.parameters.size() == 0 ? push<uint64_t>(0) : *this;
}

}  // namespace hekla::gpu
