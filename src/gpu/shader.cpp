#include "gpu/shader.h"

#include "gpu/compiler/sources.h"
#include "gpu/vulkan/pipelines.h"

namespace hekla::gpu {

Shader::Shader(Device& device, const std::string& text, int workgroup_size)
    : device(device),
      source(add_source(text)),
      workgroup_size(workgroup_size),
      limits(device.capabilities()) {
  if (workgroup_size <= 0 || workgroup_size > limits.max_workgroup_size ||
      workgroup_size % limits.subgroup_size != 0) {
    raise(ErrorKind::Value, "The group size is ", workgroup_size, ". Use a multiple of ",
          limits.subgroup_size, " up to ", limits.max_workgroup_size, ".");
  }
  Pipelines& pipelines = device.pipelines();
  pipelines.finish(
      pipelines.request({.source = source, .workgroup_size = workgroup_size, .device = &limits}));
}

}  // namespace hekla::gpu
