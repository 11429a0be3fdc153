#include "kernels/compiled/kernel.h"

#include <algorithm>

#include "gpu/support/rounding.h"
#include "kernels/codegen/library.h"
#include "kernels/elementwise/elementwise.h"

namespace hekla::kernels {
namespace {

using codegen::Op;

// Vectors that a thread holds at once. More keep more loads in flight, and take more registers.
constexpr int64_t kMostVectors = 16;
constexpr int64_t kMostSlots = 4;

// By which the runtime splits long work.
int cost_of(const codegen::Value& value) {
  constexpr int kRandom = 60;
  constexpr int kFunction = 10;
  if (value.op == Op::Library) return static_cast<int>(operations_of(value.file));
  if (value.op == Op::RandomUniform || value.name.starts_with("random")) return kRandom;
  const bool is_function = value.op == Op::Call && value.type != codegen::Type::Bits;
  return value.op == Op::Load || value.op >= Op::Larger || is_function ? kFunction : 1;
}

// Calls `visit` with each number. A list comes after its length.
template <class Visitor>
void for_each_number(CompiledKernel& kernel, Visitor visit) {
  const auto visit_all = [&](auto&... numbers) { (visit(numbers), ...); };
  const auto visit_list = [&](auto& items, auto visit_item) {
    size_t count = items.size();
    visit(count);
    items.resize(count);
    std::ranges::for_each(items, visit_item);
  };
  visit_all(kernel.widest, kernel.most_slots, kernel.operations, kernel.can_be_epilogue,
            kernel.passes, kernel.reducing_passes, kernel.state_fields, kernel.is_across,
            kernel.is_transposing, kernel.row_factor);
  visit_list(kernel.operands,
             [&](auto& each) { visit_all(each.dtype, each.is_written, each.has_runs); });
  visit_list(kernel.row_words, visit);
  visit_list(kernel.divided_words, visit);
}

}  // namespace

CompiledKernel describe(const codegen::Graph& graph, const codegen::Vectorisation& vectors,
                        const codegen::Emitted& emitted) {
  const codegen::Words& words = emitted.words;
  const bool has_slices = emitted.passes > 0;
  const bool is_scattered = !vectors.scattered().empty();
  CompiledKernel kernel{.widest = vectors.width(),
                        .operations = 1 + 4 * emitted.state_fields,
                        .can_be_epilogue = graph.own && !is_scattered &&
                                           codegen::library_dtype(graph) != DType::Float64,
                        .passes = emitted.passes,
                        .reducing_passes = emitted.reducing_passes,
                        .state_fields = emitted.state_fields,
                        .is_across = has_slices && vectors.axis() == codegen::kX};

  kernel.operands.resize(words.operands.size());
  for (const codegen::Access& access : vectors.accesses()) {
    CompiledOperand& operand = kernel.operands[words.of_operand(access.operand)];
    operand.dtype = access.dtype;
    operand.has_runs |= vectors.is_run(access);
  }
  for (const codegen::Effect& effect : graph.effects) {
    if (effect.writes()) kernel.operands[words.of_operand(effect.operand)].is_written = true;
  }

  int64_t held = 0;
  for (const codegen::Value* value : graph.needed()) {
    kernel.operations += cost_of(*value);
    if (value->op == Op::Load && value->axes == (codegen::kX | graph.slot_axis()) &&
        vectors.is_run(codegen::access_of(value))) {
      held += gpu::divide_up(size_of(*value->dtype) * vectors.width(), int64_t{kVectorBytes});
    }
  }
  if (!is_scattered) {
    kernel.most_slots = static_cast<int>(
        std::clamp<int64_t>(kMostVectors / std::max<int64_t>(held, 1), 1, kMostSlots));
  }

  const auto word_of = [&](int64_t parameter) {
    return static_cast<int>(
        std::ranges::find(words.parameters, parameter, &codegen::Value::number) -
        words.parameters.begin());
  };
  for (const int64_t each : vectors.conditions()) kernel.divided_words.push_back(word_of(each));
  if (has_slices) {
    kernel.is_transposing = !kernel.is_across && is_scattered && is_dense(graph, codegen::kX);
  } else if (const std::optional<codegen::Product> row = vectors.row_length()) {
    kernel.is_transposing = true;
    kernel.row_factor = row->factor;
    for (const int64_t each : row->parameters) kernel.row_words.push_back(word_of(each));
  }
  return kernel;
}

std::vector<int64_t> pack(CompiledKernel kernel) {
  std::vector<int64_t> numbers;
  for_each_number(kernel, [&](auto number) { numbers.push_back(static_cast<int64_t>(number)); });
  return numbers;
}

CompiledKernel unpack(const std::vector<int64_t>& numbers) {
  CompiledKernel kernel;
  size_t next = 0;
  for_each_number(kernel, [&]<class Number>(Number& number) {
    number = static_cast<Number>(numbers.at(next++));
  });
  return kernel;
}

}  // namespace hekla::kernels
