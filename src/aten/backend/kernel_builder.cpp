// Lets torch_hekla.compiler build a kernel's graph. Python knows each value by a number.
#include <torch/custom_class.h>
#include <torch/library.h>

#include <algorithm>
#include <set>

#include "aten/core/operands.h"
#include "aten/device/narrowed.h"
#include "kernels/codegen/builder.h"
#include "kernels/compiled/kernel.h"

namespace hekla::aten {
namespace {

namespace codegen = kernels::codegen;
using codegen::Effect;
using codegen::Op;
using codegen::Type;
using codegen::type_named;
using Numbers = std::vector<int64_t>;
using Text = const std::string&;

// python/torch_hekla/compiler/builder.py says what each method does.
class KernelBuilder : public torch::CustomClassHolder {
 public:
  explicit KernelBuilder(Text setting)
      : graph_(setting == "functions" ? codegen::Setting::Functions
               : setting == "passes"  ? codegen::Setting::Passes
                                      : codegen::Setting::Positions) {
    graph_.includes = {"kernels/codegen/operations.glsl"};
  }

  std::string type(int64_t value) const { return std::string(glsl_name(value_of(value)->type)); }
  bool is_narrow(int64_t value) const { return codegen::is_narrow(value_of(value)); }
  bool is_nonzero_constant(int64_t value) const {
    return value_of(value)->op == Op::Constant && !value_of(value)->is_constant(0);
  }

  int64_t constant(const at::Scalar& number, Text type) {
    return name(number.isFloatingPoint() ? builder_.real(number.toDouble(), type_named(type))
                                         : builder_.integer(number.toLong(), type_named(type)));
  }
  int64_t size(int64_t number, Text type, bool is_natural, int64_t multiple) {
    codegen::Value value{.op = Op::Parameter,
                         .type = type_named(type),
                         .number = number,
                         .is_positional = true,
                         .multiple = multiple,
                         .is_dynamic = true};
    if (is_natural) value.bounds.low = 0;
    return name(graph_.add(value));
  }
  int64_t scalar(int64_t number, at::ScalarType type) {
    const kernels::DType dtype = dtype_of(type);
    return name(graph_.add({Op::Parameter, codegen::type_of(dtype), {}, dtype, number}));
  }
  int64_t axis(Text which, double highest) {
    return name(builder_.axis(which == "x" ? codegen::kX : codegen::kR, highest));
  }
  int64_t argument(Text text, at::ScalarType type) {
    const kernels::DType dtype = dtype_of(type);
    return name(graph_.add({.op = Op::Call,
                            .type = codegen::type_of(dtype),
                            .dtype = dtype,
                            .name = text,
                            .axes = codegen::kX}));
  }
  int64_t loaded_index(int64_t value) {
    return name(graph_.add(
        {.op = Op::Cast, .type = Type::Index, .arguments = {value_of(value)}, .bounds = {0}}));
  }

  int64_t cast(int64_t value, Text type) {
    return name(builder_.cast(value_of(value), type_named(type)));
  }
  int64_t convert(int64_t value, at::ScalarType type) {
    return name(builder_.convert(value_of(value), dtype_of(type)));
  }
  int64_t round(int64_t value, at::ScalarType type) {
    return name(builder_.round(value_of(value), dtype_of(type)));
  }
  int64_t labelled(int64_t value, at::ScalarType type) {
    return name(builder_.labelled(value_of(value), dtype_of(type)));
  }
  int64_t reinterpret(int64_t value, at::ScalarType from, at::ScalarType to) {
    return decoded(builder_.encode(value_of(value), dtype_of(from)), to);
  }
  int64_t wrapped(int64_t result, const Numbers& arguments) {
    return name(builder_.wrapped(value_of(result), value_of(arguments)));
  }
  Numbers promote(const Numbers& values, Text lowest) {
    return name(builder_.promote(value_of(values), type_named(lowest)));
  }

  int64_t apply(Text operation, const Numbers& arguments) {
    const std::optional<Op> op = codegen::op_named(operation);
    const codegen::Values given = value_of(arguments);
    if (op == Op::Where) return name(builder_.where(given.at(0), given.at(1), given.at(2)));
    if (op) return name(builder_.apply(*op, given));
    const codegen::Values promoted = builder_.promote(given, Type::Int);
    return name(builder_.call(operation + "({})", promoted.at(0)->type, promoted));
  }
  int64_t positional(Text operation, int64_t left, int64_t right) {
    return name(
        builder_.positional(codegen::op_named(operation).value(), value_of(left), value_of(right)));
  }
  int64_t call(Text function, Text type, const Numbers& arguments) {
    const std::optional<Op> op = codegen::op_named(function);
    return name(op ? graph_.add({*op, type_named(type), value_of(arguments)})
                   : builder_.call(function + "({})", type_named(type), value_of(arguments)));
  }
  int64_t library(Text file, Text function, const Numbers& arguments) {
    return name(builder_.library(file, function, value_of(arguments)));
  }
  int64_t load(int64_t operand, at::ScalarType type, int64_t index, int64_t mask) {
    return decoded(
        builder_.load(narrowed(operand), dtype_of(type), value_of(index), value_of(mask)), type);
  }
  Numbers reduce(Text kind, at::ScalarType type, const Numbers& arguments) {
    return name(builder_.reduce({kind, dtype_of(type), value_of(arguments)}));
  }

  void store(int64_t operand, at::ScalarType type, const Numbers& arguments, bool is_everywhere,
             bool adds) {
    Effect effect{adds ? Effect::Kind::Add : Effect::Kind::Store, value_of(arguments),
                  is_everywhere, narrowed(operand), dtype_of(type)};
    if (!adds) effect.arguments.at(2) = builder_.encode(effect.arguments.at(2), effect.dtype);
    graph_.effects.push_back(effect);
  }
  void check(Text fault, const Numbers& arguments, bool is_everywhere) {
    graph_.effects.push_back({.kind = Effect::Kind::Check,
                              .arguments = value_of(arguments),
                              .is_everywhere = is_everywhere,
                              .text = fault});
  }

  void end_function(Text heading, int64_t result) {
    graph_.effects.push_back(
        {.kind = Effect::Kind::Return, .arguments = {value_of(result)}, .text = heading});
  }

  Numbers loaded_only_at(int64_t index) const {
    Numbers found;
    std::set<int64_t> elsewhere;
    for (const codegen::Value* value : graph_.needed()) {
      if (value->op != Op::Load) continue;
      if (value->arguments[0] != value_of(index)) elsewhere.insert(value->number);
      if (std::ranges::count(found, value->number) == 0) found.push_back(value->number);
    }
    std::erase_if(found, [&](int64_t operand) { return elsewhere.contains(operand); });
    return found;
  }
  void store_over(int64_t output, int64_t input) {
    for (Effect& effect : graph_.effects) {
      if (!effect.writes() || effect.operand != output) continue;
      effect.operand = narrowed(input);
      if (graph_.setting == codegen::Setting::Positions && graph_.effects.size() == 1 &&
          effect.arguments[0]->op == Op::Axis) {
        graph_.own = effect.operand;
      }
    }
  }

  std::tuple<std::string, Numbers, Numbers, Numbers> emit() const {
    const auto vectors = graph_.setting == codegen::Setting::Functions
                             ? codegen::Vectorisation(graph_, codegen::kX, 1)
                             : codegen::Vectorisation::best_for(graph_);
    const codegen::Emitted emitted = codegen::emit(graph_, vectors);
    Numbers parameters;
    for (const codegen::Value* each : emitted.words.parameters) parameters.push_back(each->number);
    return {emitted.text, kernels::pack(kernels::describe(graph_, vectors, emitted)),
            Numbers(emitted.words.operands.begin(), emitted.words.operands.end()), parameters};
  }

 private:
  [[nodiscard]] const codegen::Value* value_of(int64_t number) const { return values_.at(number); }
  [[nodiscard]] codegen::Values value_of(const Numbers& numbers) const {
    codegen::Values values;
    for (const int64_t number : numbers) values.push_back(value_of(number));
    return values;
  }
  int64_t name(const codegen::Value* value) {
    values_.push_back(value);
    return std::ssize(values_) - 1;
  }
  Numbers name(const codegen::Values& values) {
    Numbers numbers;
    for (const codegen::Value* value : values) numbers.push_back(name(value));
    return numbers;
  }
  int64_t decoded(const codegen::Value* bits, at::ScalarType type) {
    return name(builder_.decode(bits, dtype_of(type), codegen::type_of(dtype_of(type))));
  }

  codegen::Graph graph_;
  codegen::Builder builder_{graph_};
  codegen::Values values_;
};

TORCH_LIBRARY_FRAGMENT(_hekla, library) {
  library.class_<KernelBuilder>("KernelBuilder")
      .def(torch::init<std::string>())
      .def("type", &KernelBuilder::type)
      .def("is_narrow", &KernelBuilder::is_narrow)
      .def("is_nonzero_constant", &KernelBuilder::is_nonzero_constant)
      .def("constant", &KernelBuilder::constant)
      .def("size", &KernelBuilder::size)
      .def("scalar", &KernelBuilder::scalar)
      .def("axis", &KernelBuilder::axis)
      .def("argument", &KernelBuilder::argument)
      .def("end_function", &KernelBuilder::end_function)
      .def("loaded_index", &KernelBuilder::loaded_index)
      .def("cast", &KernelBuilder::cast)
      .def("convert", &KernelBuilder::convert)
      .def("round", &KernelBuilder::round)
      .def("labelled", &KernelBuilder::labelled)
      .def("reinterpret", &KernelBuilder::reinterpret)
      .def("wrapped", &KernelBuilder::wrapped)
      .def("promote", &KernelBuilder::promote)
      .def("apply", &KernelBuilder::apply)
      .def("positional", &KernelBuilder::positional)
      .def("call", &KernelBuilder::call)
      .def("library", &KernelBuilder::library)
      .def("load", &KernelBuilder::load)
      .def("reduce", &KernelBuilder::reduce)
      .def("store", &KernelBuilder::store)
      .def("check", &KernelBuilder::check)
      .def("loaded_only_at", &KernelBuilder::loaded_only_at)
      .def("store_over", &KernelBuilder::store_over)
      .def("emit", &KernelBuilder::emit);
}

}  // namespace
}  // namespace hekla::aten
