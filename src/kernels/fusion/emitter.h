// Writes a program as GLSL. The text holds no size, stride, address or scalar.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/fusion/program.h"

namespace hekla::kernels::fusion {

// One of a fused kernel's parameters, which have 8 bytes each.
struct Word {
  enum class Use : uint8_t { Read, Written, Constant, Numbers };

  Use use;
  int operand;
  int64_t value;  // The bytes to add to an address, or two 32-bit numbers.

  bool operator==(const Word&) const = default;
};

struct Emitted {
  std::string text;
  std::vector<Word> words;
};

Emitted emit(const Trace& trace, const Program& program);

}  // namespace hekla::kernels::fusion
