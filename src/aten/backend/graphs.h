// Captured graphs, behind torch.hekla.Graph.
#pragma once

#include "aten/backend/generator.h"

namespace hekla::aten {

// reserve_random, for a device that is capturing. Each replay moves the generator on.
RandomState reserve_random_in_graph(const at::Generator& generator, c10::DeviceIndex device,
                                    uint64_t count);

}  // namespace hekla::aten
