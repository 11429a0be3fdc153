// Runs a map function over the operands of a TensorIterator.
#pragma once

#include <ATen/TensorIterator.h>

#include <initializer_list>

#include "kernels/elementwise/elementwise.h"

namespace hekla::aten {

// The dtypes that an elementwise operator accepts, after promotion.
enum class Types : uint8_t {
  All,
  Numeric,  // All but bool.
  Floating,
  Integral,  // With bool.
  Integer,   // Without.
};

// One line of a `maps` table in ops/*.yaml.
struct Elementwise {
  kernels::MapFunction function;
  Types types = Types::All;
  // A CPU scalar operand of a 16-bit operation keeps float32's precision, as it does in add and
  // mul.
  bool precise_scalars = false;
  // The stub's scalars are rounded to the dtype. For integers they always are.
  bool rounded_scalars = false;
  // Computes in the output's dtype, for iterators that have no common dtype.
  bool in_output_dtype = false;
  // kernels/elementwise/functions/complex.glsl has a function of the same name.
  bool takes_complex = false;
};

// The function's arguments are the iterator's inputs, then `scalars`.
void run_elementwise(const Elementwise& op, const at::TensorIteratorBase& iterator,
                     std::initializer_list<at::Scalar> scalars = {});

// Converts as PyTorch's CPU kernels do, which raises for a value that the dtype cannot hold.
kernels::Scalar scalar_as(const at::Scalar& scalar, kernels::DType dtype);

// One operand of an iterator, in the iterator's shape. Of a complex one, it is the real part
// or, with `part` 1, the imaginary one.
kernels::View view_of(const at::TensorIteratorBase& iterator, int operand, int part = 0);

}  // namespace hekla::aten
