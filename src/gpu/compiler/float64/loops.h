// Keeps a kernel small once its doubles have become calls.
#pragma once

#include "gpu/compiler/spirv.h"

namespace hekla::gpu {

// Tells the driver not to unroll a loop that leads to a routine: a function whose id is at least
// `first_routine`. Drivers inline every call, and their time grows faster than the code does.
void keep_loops_rolled(spirv::Module& kernel, spirv::Id first_routine);

}  // namespace hekla::gpu
