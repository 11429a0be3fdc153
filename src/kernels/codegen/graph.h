// What one generated kernel computes: a graph of scalar values, and the effects that use them.
// Eager fusion and torch.compile both build these.
//
// A kernel runs over the axis `x`. One with reductions also runs over `r`, within each slice `x`.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/dtype.h"

namespace hekla::kernels::codegen {

// Numbers come first, in the order of promotion.
enum class Type : uint8_t {
  Bool,
  Int,
  Index,  // Of positions and offsets. Each launch chooses its width.
  Long,
  Float,
  Double,
  Bits,  // An element as memory holds it.
  Divisor,
};

enum class Op : uint8_t {
  Constant,   // `number`, or for floats the bits of a double.
  Parameter,  // The one that its maker calls `number`.
  Axis,
  Load,     // The bits of the operand `number`, at the first argument, where the second holds.
  Result,   // A `field` of the finished reducer `number`.
  Decode,   // Bits, as a value of `dtype`.
  Round,    // To `dtype`.
  Library,  // The map function `name` of `file`, for `dtype`.
  Call,     // `name` is a form, as the table in graph.cpp has them.
  Cast,
  Where,
  RandomUniform,
  Add,
  Sub,
  Mul,
  RoundedMul,
  Neg,
  Equal,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Both,
  Either,
  Differ,
  Not,
  BitAnd,
  BitOr,
  BitXor,
  BitNot,
  Larger,
  Smaller,
  NaturalQuotient,
  NaturalRest,
  FlooredQuotient,
  FlooredRest,
  FloatQuotient,
  Sqrt,
  Rsqrt,
};

// Bits of a set of axes.
inline constexpr uint8_t kX = 1;
inline constexpr uint8_t kR = 2;

struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  auto operator<=>(const Bounds&) const = default;
  [[nodiscard]] double magnitude() const { return std::max(-low, high); }
};

struct Value;
using Values = std::vector<const Value*>;

struct Value {
  Op op;
  Type type;
  Values arguments;
  // Where it is known. Integer arithmetic wraps in it.
  std::optional<DType> dtype;
  int64_t number = 0;
  int field = 0;
  std::string name;
  std::string file;

  uint8_t axes = 0;
  int phase = 0;  // How many passes must have ended before it is known.
  // Arithmetic on positions is written in line, for any component.
  bool is_positional = false;
  Bounds bounds;  // Of an integer.

  // A parameter is a multiple of this. If it `is_dynamic`, a launch checks it for any other factor
  // that vectors need. Two that are short share a word.
  int64_t multiple = 1;
  bool is_dynamic = false;
  bool is_short = false;

  auto operator<=>(const Value&) const = default;
  [[nodiscard]] bool is_float() const { return type == Type::Float || type == Type::Double; }
  [[nodiscard]] double real() const;  // Of any constant.
  [[nodiscard]] bool is_constant(double wanted) const;
};

struct Reducer {
  std::string kind;  // As in passes.glsl.
  DType dtype;
  Values arguments;

  bool operator==(const Reducer&) const = default;
  [[nodiscard]] int pass() const;
  [[nodiscard]] int fields() const;
};

struct Effect {
  enum class Kind : uint8_t {
    Store,  // An index, a mask and bits.
    Add,    // An index, a mask and a value, which it adds atomically.
    Check,  // Where the first argument holds, it reports the fault `text` with a value and a limit.
    Item,   // Bits for the input `operand` of the reduce engine's function.
    Return,  // Ends the function whose heading is `text`, which has the effects since the last.
  };

  Kind kind;
  Values arguments;
  // Whether it happens at every position, and not just once for each slice.
  bool is_everywhere = true;
  int operand = 0;
  DType dtype = DType::Float32;
  std::string text;

  [[nodiscard]] bool writes() const { return kind == Kind::Store || kind == Kind::Add; }
  [[nodiscard]] int phase() const;
};

// The GLSL that runs a kernel's threads.
enum class Setting : uint8_t {
  Positions,  // pointwise.glsl
  Prologue,   // prologue_template.glsl
  Functions,  // functions.glsl
  Passes,     // passes.glsl
  Engine,     // reduce/reduce.glsl, with one of its own functions; see engine_hooks.glsl.
};

struct Graph {
  explicit Graph(Setting setting) : setting(setting) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // Makes each distinct value once, and gives it the axes and the phase of its arguments.
  const Value* add(Value value);

  // The values that these need, with these, each after those that it needs.
  [[nodiscard]] Values needed_by(const Values& roots) const;
  [[nodiscard]] Values needed() const;

  [[nodiscard]] uint8_t slot_axis() const { return setting < Setting::Passes ? kX : kR; }

  Setting setting;
  std::vector<Effect> effects;
  std::vector<Reducer> reducers;
  // Operands that may lie anywhere. A launch checks that the others start at whole runs.
  std::set<int> unaligned;
  // An operand that is replaced in place, at the position `x` itself. The kernel can then be the
  // epilogue of what produces it.
  std::optional<int> own;
  std::string suffix;  // For its functions' names, where a kernel has several generated texts.
  std::vector<std::string> includes;  // Files that its calls need.

 private:
  std::set<Value> values_;
};

using kernels::glsl_name;
std::string_view glsl_name(Type type);
Type type_named(std::string_view name);
// VALUE_TYPE of kernels/glsl/types.glsl.
Type type_holding(DType dtype);

std::optional<Op> op_named(std::string_view name);
// GLSL in which {0} to {2} stand for the arguments, and {} for all of them.
std::string_view form_of(const Value& value);

constexpr bool is_comparison(Op op) { return op >= Op::Equal && op <= Op::GreaterEqual; }

}  // namespace hekla::kernels::codegen
