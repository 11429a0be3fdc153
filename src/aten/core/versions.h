// What differs between versions of PyTorch.
#pragma once

#include <torch/headeronly/version.h>

#define HEKLA_TORCH_AT_LEAST(major, minor) \
  (TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= (major) * 100 + (minor))

// The last parameter of MetaBase::set_output_*, and the argument that passes it on.
#if HEKLA_TORCH_AT_LEAST(2, 13)
#define HEKLA_NAMES_PARAMETER
#define HEKLA_NAMES_ARGUMENT
#else
#define HEKLA_NAMES_PARAMETER , [[maybe_unused]] at::DimnameList names
#define HEKLA_NAMES_ARGUMENT , names
#endif

// The last argument of check_grid_sampler_3d, which refused cubic sampling before 2.16.
#if HEKLA_TORCH_AT_LEAST(2, 16)
#define HEKLA_GRID_MODE_ARGUMENT(mode)
#else
#define HEKLA_GRID_MODE_ARGUMENT(mode) , mode
#endif
