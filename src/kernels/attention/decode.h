// Flash decoding: attention for so few queries that its time is that of reading the keys and
// values.
#pragma once

#include "kernels/attention/problem.h"

namespace hekla::kernels {

bool suits_decoding(const Attention& attention);

// The operands are as InVectors gives them.
void flash_decode(const Attention& attention);

}  // namespace hekla::kernels
