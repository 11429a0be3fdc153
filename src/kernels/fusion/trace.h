// Operations that have been put off, in the order in which the program asked for them.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "gpu/support/address.h"
#include "gpu/support/fixed_vector.h"
#include "kernels/core/dtype.h"

namespace hekla::kernels::fusion {

inline constexpr int kMostDims = 6;
inline constexpr size_t kMostOperations = 32;
inline constexpr size_t kMostOperands = 120;
inline constexpr int16_t kNone = -1;

// A number for each dimension, from the innermost.
using Extents = std::array<int32_t, kMostDims>;

enum class Role : uint8_t { Read, Written, Constant, Counter, Absent };

struct Operand {
  Extents strides{};
  int32_t length = 0;  // Of a piece, along the joined dimension.
  int32_t offset = 0;  // In elements, from its source's origin.
  Role role = Role::Absent;
  DType dtype = DType::Float32;
  uint8_t misalignment = 0;  // Bytes past a whole vector.
  bool is_dead = false;      // It was written, and has since been freed or overwritten.
  int16_t operation = 0;

  // If it is read: the last operand that wrote within its range, and the first with the same values
  // at the same origin.
  int16_t source = kNone;
  int16_t twin = kNone;
  // If it is written: the last operation that reads it.
  int16_t last_reader = kNone;
};

enum class Kind : uint8_t {
  Map,            // An output, then the function's inputs.
  Concatenation,  // An output, then the pieces.
  Reduction,      // The operands of reduce/reduce.h. The reduced dimensions come first.
  Producer,       // The dense result of a kernel that takes an epilogue, such as a gemm.
};

struct Operation {
  const char* name = nullptr;  // The operator's.
  const char* file = nullptr;  // These two give a map's function.
  const char* function = nullptr;
  Extents sizes{};
  int32_t vector_width = 0;  // That of a reduction's or a producer's kernel.
  Kind kind = Kind::Map;
  DType common = DType::Float32;
  bool takes_generated = false;  // Whether a producer can also take a compiled graph's kernel.
  bool is_cheap = true;          // Whether a map is only a few instructions.
  int16_t rank = 0;
  int16_t first_operand = 0;
  int16_t end_operand = 0;
  int16_t joined_dim = 0;
  int16_t reduced_rank = 0;
  int16_t early_inputs = 0;
  int16_t inputs = 0;
  int16_t element_operands = 0;

  // Its kernel is the frame of what it is fused with.
  [[nodiscard]] bool is_anchor() const { return kind >= Kind::Reduction; }
};

// Plans are looked up by these bytes, so they hold no address and no scalar.
static_assert(std::has_unique_object_representations_v<Operand>);
static_assert(std::has_unique_object_representations_v<Operation>);

struct Trace {
  gpu::FixedVector<Operation, kMostOperations> operations;
  gpu::FixedVector<Operand, kMostOperands> operands;
  // For each operand. A constant has its bits as the origin of an empty range.
  gpu::FixedVector<gpu::Range, kMostOperands> ranges;
};

// An operand that a kernel loads about once, in whole vectors, through prologue_hook.glsl.
struct Streamed {
  gpu::Range range;
  int vector_width;
};
inline constexpr int kMostStreamed = 2;

// Which of a kernel's streamed operands a chain is to make.
struct Prologue {
  int place;
  int vector_width;
};

// The product of `sizes` from `first` up to `end`.
constexpr int64_t count_of(const Extents& sizes, int first, int end) {
  int64_t count = 1;
  for (int dim = first; dim < end; ++dim) count *= sizes[dim];
  return count;
}

// The strides of a dense tensor of those dimensions. The others get zero.
constexpr Extents dense_strides(const Extents& sizes, int first, int end) {
  Extents strides{};
  for (int dim = first; dim < end; ++dim) {
    strides[dim] = static_cast<int32_t>(count_of(sizes, first, dim));
  }
  return strides;
}

}  // namespace hekla::kernels::fusion
