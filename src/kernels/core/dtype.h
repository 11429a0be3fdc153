// The element types that kernels compute with.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace hekla::kernels {

enum class DType : uint8_t {
  Bool,
  UInt8,
  Int8,
  Int16,
  Int32,
  Int64,
  Float16,
  BFloat16,
  Float32,
  Float64,
};

// The type's name in kernels/glsl/types.glsl.
inline const char* glsl_name(DType dtype) {
  static constexpr std::array kNames{"bool8", "u8",  "i8",   "i16", "i32",
                                     "i64",   "f16", "bf16", "f32", "f64"};
  return kNames[static_cast<size_t>(dtype)];
}

constexpr int64_t size_of(DType dtype) {
  constexpr std::array kSizes{1, 1, 1, 2, 4, 8, 2, 2, 4, 8};
  return kSizes[static_cast<size_t>(dtype)];
}

// The most that one load or store moves: a vector. Its width counts its components.
inline constexpr int kVectorBytes = 16;
constexpr int widest_vector(DType dtype) { return kVectorBytes / static_cast<int>(size_of(dtype)); }
inline constexpr int kHalfVectorWidth = widest_vector(DType::Float16);

constexpr bool is_floating(DType dtype) { return dtype >= DType::Float16; }

// What a kernel holds the type's values in: Int32, Int64, Float32 or Float64.
constexpr DType value_type(DType dtype) {
  if (size_of(dtype) == 8) return dtype;
  return is_floating(dtype) ? DType::Float32 : DType::Int32;
}

// The integer type that moves `bytes` bytes unchanged. Kernels that only move data use it, so that
// dtypes of one size share a variant.
constexpr DType bits_type(int64_t bytes) {
  if (bytes <= 2) return bytes == 1 ? DType::UInt8 : DType::Int16;
  return bytes == 4 ? DType::Int32 : DType::Int64;
}

}  // namespace hekla::kernels
