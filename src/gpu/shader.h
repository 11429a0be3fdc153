// A kernel whose source is given at run time.
#pragma once

#include <string>

#include "gpu/device.h"

namespace hekla::gpu {

struct Shader {
  // Builds it now, so that an error in `text` is raised here.
  Shader(Device& device, const std::string& text, int workgroup_size);

  Device& device;
  const char* source;
  int workgroup_size;
  const Capabilities& limits;  // Its group size suits these.
};

}  // namespace hekla::gpu
