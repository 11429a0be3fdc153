// Adds values to a graph, with promotion, folding and the tracking of bounds.
#pragma once

#include <string>
#include <string_view>

#include "kernels/codegen/graph.h"

namespace hekla::kernels::codegen {

class Builder {
 public:
  explicit Builder(Graph& graph) : graph_(graph) {}

  const Value* integer(int64_t number, Type type);
  const Value* real(double number, Type type);
  const Value* truth() { return integer(1, Type::Bool); }
  const Value* axis(uint8_t which, double highest);

  // To a type that can hold it.
  const Value* cast(const Value* value, Type type);
  // As Tensor.to does, with rounding and wrapping.
  const Value* convert(const Value* value, DType dtype);
  // The same, even where it would change nothing. Truth values stay integers.
  const Value* round(const Value* value, DType dtype);
  // The same integer, as one of `dtype`.
  const Value* labelled(const Value* value, DType dtype);
  // An integer may be held in a type that is wider than its arguments' dtype, and must be cut back.
  const Value* wrapped(const Value* result, const Values& arguments);
  Values promote(Values values, Type lowest = Type::Bool);

  const Value* load(int operand, DType dtype, const Value* index, const Value* mask);
  const Value* decode(const Value* bits, DType dtype, Type type);
  const Value* encode(const Value* value, DType dtype);

  // On arguments of one type, to which they are promoted.
  const Value* apply(Op op, Values arguments);
  // Integer arithmetic on positions and sizes, or on an index that was loaded.
  const Value* positional(Op op, const Value* left, const Value* right);
  const Value* where(const Value* condition, const Value* chosen, const Value* otherwise);
  const Value* call(std::string form, Type type, Values arguments);
  // A function of that file in kernels/elementwise/functions, as precise as the kernel's results
  // need.
  const Value* library(std::string_view file, std::string name, Values arguments);
  // The fields of the finished reducer.
  Values reduce(const Reducer& reducer);

 private:
  const Value* simpler(Op op, const Values& arguments);
  const Value* times(const Value* value, double factor);

  Graph& graph_;
};

// The type of a loaded element, in which a truth value is a bool.
Type type_of(DType dtype);

// Whether no part of an integer can overflow a 32-bit Index.
bool is_narrow(const Value* value);

}  // namespace hekla::kernels::codegen
