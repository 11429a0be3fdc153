// Turns a chain into the generator's graph, and so into GLSL. The text holds no size, stride,
// address or scalar.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/fusion/chain.h"

namespace hekla::kernels::fusion {

// One of a fused kernel's parameters, which have 8 bytes each.
struct Word {
  enum class Use : uint8_t { Read, Written, Constant, Numbers };

  Use use;
  int operand;
  int64_t value;  // The bytes to add to an address, or two 32-bit numbers.

  bool operator==(const Word&) const = default;
};

struct Lowered {
  std::string text;
  std::vector<Word> words;
};

Lowered lower(const Trace& trace, const Chain& chain);

}  // namespace hekla::kernels::fusion
