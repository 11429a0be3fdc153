// Writes a graph's values as GLSL, each in the outermost scope that can know it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/codegen/graph.h"
#include "kernels/codegen/vectorisation.h"

namespace hekla::kernels::codegen {

// A kernel's parameters have 8 bytes each. They are the addresses of `operands`, then the long
// `parameters`, then the short ones in pairs.
struct Words {
  std::vector<int> operands;
  Values parameters;

  Words(const Graph& graph, const Vectorisation& vectors);

  [[nodiscard]] size_t of_operand(int operand) const;
  [[nodiscard]] size_t long_count() const;
  [[nodiscard]] size_t count() const;
};

// A block of GLSL: a function's body, a slot within that, or a component within either.
struct Scope {
  Scope* parent = nullptr;
  bool is_component = false;
  std::vector<std::string> lines;
  std::map<const Value*, std::string> names;

  // An empty block is left out.
  void add_block(std::string_view opening, const Scope& block);
};

class Writer {
 public:
  Writer(const Graph& graph, const Vectorisation& vectors, const Words& words);

  // Registers for the loads that are fetched from now on are declared there.
  void declare_in(Scope& scope) { declarations_ = &scope; }
  std::string new_name(std::string_view stem);

  // Whether the value is a load that is made once for all components, ahead of the arithmetic.
  [[nodiscard]] bool can_be_fetched(const Value* value) const;
  // The loads that wait in registers, and where.
  [[nodiscard]] const std::map<const Value*, std::string>& fetched() const { return fetched_; }
  void fetch(const Value* load, Scope& scope);

  // An expression for the value. Statements that it needs are added to the scopes.
  std::string text(const Value* value, Scope& scope, bool at_first_component = false);
  // Opens a statement that is to run only there.
  std::string where(const Value* mask, Scope& scope, bool at_first_component = false);

 private:
  std::string expression(const Value* value, Scope& scope, bool at_first_component);
  std::string parameter(const Value* value) const;
  std::string element(const Value* load, DType dtype, bool decodes, Scope& scope);

  const Graph& graph_;
  const Vectorisation& vectors_;
  const Words& words_;
  DType library_dtype_;
  std::map<const Value*, int> uses_;
  std::map<const Value*, std::string> fetched_;
  Scope* declarations_ = nullptr;
  int count_ = 0;
};

std::string reducer_name(int64_t number);

}  // namespace hekla::kernels::codegen
