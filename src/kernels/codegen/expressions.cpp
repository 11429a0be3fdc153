#include "kernels/codegen/expressions.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <utility>

#include "gpu/support/error.h"
#include "kernels/codegen/library.h"

namespace hekla::kernels::codegen {
namespace {

using gpu::join;

std::string decimal(double number) {
  std::array<char, 32> digits{};
  const std::string text(digits.data(),
                         std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string literal(const Value& constant) {
  const double size = std::abs(constant.real());
  const auto bits = static_cast<uint64_t>(constant.number);
  switch (constant.type) {
    case Type::Bool:
      return bits != 0 ? "true" : "false";
    case Type::Double:
      if (bits == 0 || (size > 1e-300 && size < 1e300)) return decimal(constant.real()) + "lf";
      return join("uint64BitsToDouble(", bits, "ul)");
    case Type::Float:
      if (bits == 0 || (size > 1e-37 && size < 1e38)) return decimal(constant.real());
      return join("uintBitsToFloat(", std::bit_cast<uint32_t>(static_cast<float>(constant.real())),
                  "u)");
    default:
      if (size >= 0x1p31) return join(glsl_name(constant.type), "(int64_t(", bits, "ul))");
      if (constant.type == Type::Index) return join("Index(", constant.number, ")");
      return join(constant.number, constant.type == Type::Long ? "l" : "");
  }
}

// In parentheses, unless it is a name, a call or a positive number.
std::string enclosed(const std::string& text) {
  int depth = 0;
  for (const char letter : text) {
    depth += letter == '(' ? 1 : (letter == ')' ? -1 : 0);
    if (depth == 0 && (letter == ' ' || letter == '-')) return join("(", text, ")");
  }
  return text;
}

std::string filled(std::string_view form, const std::vector<std::string>& arguments) {
  std::string text;
  for (size_t opening = 0; (opening = form.find('{')) != std::string_view::npos;) {
    text += form.substr(0, opening);
    const char place = form[opening + 1];
    if (place != '}') text += enclosed(arguments.at(place - '0'));
    for (size_t each = 0; place == '}' && each < arguments.size(); ++each) {
      text += join(each == 0 ? "" : ", ", arguments[each]);
    }
    form.remove_prefix(form.find('}') + 1);
  }
  return join(text, form);
}

}  // namespace

Words::Words(const Graph& graph, const Vectorisation& vectors) {
  if (graph.own) operands.push_back(*graph.own);
  for (const Access& access : vectors.accesses()) {
    if (of_operand(access.operand) == operands.size()) operands.push_back(access.operand);
  }
  parameters = graph.needed();
  std::erase_if(parameters, [](const Value* value) { return value->op != Op::Parameter; });
  std::ranges::stable_sort(parameters, {}, &Value::is_short);
}

size_t Words::of_operand(int operand) const {
  return std::ranges::find(operands, operand) - operands.begin();
}

size_t Words::long_count() const { return std::ranges::count(parameters, false, &Value::is_short); }

size_t Words::count() const { return operands.size() + (parameters.size() + long_count() + 1) / 2; }

void Scope::add_block(std::string_view opening, const Scope& block) {
  if (block.lines.empty()) return;
  lines.push_back(join(opening, " {"));
  for (const std::string& line : block.lines) lines.push_back("  " + line);
  lines.emplace_back("}");
}

Writer::Writer(const Graph& graph, const Vectorisation& vectors, const Words& words)
    : graph_(graph), vectors_(vectors), words_(words), library_dtype_(library_dtype(graph)) {
  const auto use = [&](const Values& arguments) {
    for (const Value* argument : arguments) ++uses_[argument];
  };
  for (const Value* value : graph.needed()) use(value->arguments);
  for (const Effect& effect : graph.effects) use(effect.arguments);
  for (const Reducer& reducer : graph.reducers) use(reducer.arguments);
}

std::string Writer::new_name(std::string_view stem) { return join(stem, ++count_); }

bool Writer::can_be_fetched(const Value* value) const {
  return value->op == Op::Load && (vectors_.is_uniform(value) || vectors_.is_run(access_of(value)));
}

void Writer::fetch(const Value* load, Scope& scope) {
  const Access access = access_of(load);
  const char* dtype = glsl_name(access.dtype);
  const size_t word = words_.of_operand(access.operand);
  const std::string index = text(access.index, scope, true);
  const std::string test = where(access.mask, scope, true);
  const bool is_uniform = vectors_.is_uniform(load);
  if (!fetched_.contains(load)) {
    const bool is_in_slots = (load->axes & graph_.slot_axis()) != 0;
    const std::string name = new_name("in");
    declarations_->lines.push_back(join("uvec4 ", name, is_in_slots ? "[RUN_SLOTS]" : "",
                                        is_uniform ? "" : join("[RUN_VECTORS(", dtype, ")]"), ";"));
    fetched_[load] = is_in_slots ? name + "[slot]" : name;
  }
  const std::string& place = fetched_[load];
  if (!test.empty()) {
    scope.lines.push_back(is_uniform ? place + " = uvec4(0);"
                                     : join("CLEAR_RUN(", dtype, ", ", place, ");"));
  }
  const char* macro = graph_.own == access.operand ? "FETCH_OWN(" : "FETCH_RUN(";
  scope.lines.push_back(
      is_uniform
          ? join(test, place, " = LOAD_VECTOR(", dtype, ", 1, WORD(", word, "), ", index, ");")
          : join(test, macro, dtype, ", ", place, ", ", word, ", ", index, ");"));
}

std::string Writer::text(const Value* value, Scope& scope, bool at_first_component) {
  const bool is_uniform = vectors_.is_uniform(value);
  if (value->is_positional && !at_first_component && vectors_.is_run(value)) {
    return expression(value, scope, true) + " + component";
  }
  if (value->is_positional || value->op == Op::Parameter || value->op == Op::Result) {
    return expression(value, scope, at_first_component || is_uniform);
  }
  for (const Scope* outer = &scope; outer != nullptr; outer = outer->parent) {
    if (outer->names.contains(value)) return outer->names.at(value);
  }
  Scope* home = &scope;
  const bool is_in_slots = (value->axes & graph_.slot_axis()) != 0;
  while (is_uniform && home->parent != nullptr && (home->is_component || !is_in_slots)) {
    home = home->parent;
  }
  const std::string definition = expression(value, *home, is_uniform);
  const std::string name = new_name("t");
  home->lines.push_back(join("const ", glsl_name(value->type), " ", name, " = ", definition, ";"));
  return home->names[value] = name;
}

std::string Writer::where(const Value* mask, Scope& scope, bool at_first_component) {
  return mask->is_constant(1) ? "" : join("if (", text(mask, scope, at_first_component), ") ");
}

std::string Writer::expression(const Value* value, Scope& scope, bool at_first_component) {
  const Values& arguments = value->arguments;
  const auto written = [&](std::string_view form, const Values& given) {
    std::vector<std::string> texts;
    for (const Value* each : given) texts.push_back(text(each, scope, at_first_component));
    return filled(form, texts);
  };
  const std::string_view type = glsl_name(value->type);
  switch (value->op) {
    case Op::Constant:
      return literal(*value);
    case Op::Parameter:
      return parameter(value);
    case Op::Axis:
      return join(value->axes == kX ? "x" : "r",
                  at_first_component || value->axes != vectors_.axis() ? "" : " + component");
    case Op::Result:
      return join(reducer_name(value->number), vectors_.axis() == kX ? "[component]" : "[0]",
                  ".field", value->field);
    case Op::Load:
      return element(value, *value->dtype, false, scope);
    case Op::Decode: {
      const std::string decoded =
          arguments[0]->op == Op::Load
              ? element(arguments[0], *value->dtype, true, scope)
              : written(join("DECODE(", glsl_name(*value->dtype), ", {})"), arguments);
      return value->type == Type::Bool ? decoded + " != 0" : decoded;
    }
    case Op::Round:
      return written(join("CONVERT(", glsl_name(*value->dtype), ", {})"), arguments);
    case Op::Library:
      return written(
          join(type, "(", function_name(graph_, value->name, value->dtype.value_or(library_dtype_)),
               "({}))"),
          arguments);
    case Op::Cast:
      return written(join(type, arguments[0]->type == Type::Bool ? "(opaque(int({})))" : "({})"),
                     arguments);
    case Op::Where:
      if (value->type != Type::Bool && arguments[1]->op == Op::Constant &&
          arguments[2]->op == Op::Constant) {
        return written(join("opaque(", form_of(*value), ")"), arguments);
      }
      break;
    case Op::RandomUniform:
      if (vectors_.is_run(arguments[1])) {
        return written(join("unit_interval(random_bits({}, ", text(arguments[1], scope, true),
                            ", component, RUN_WIDTH >= 4))"),
                       {arguments[0]});
      }
      break;
    case Op::Add:
      // Drivers that round to even fuse no product with a sum unless they are asked to.
      for (const int side : {0, 1}) {
        const Value* product = arguments[side];
        if (value->is_float() && product->op == Op::Mul && uses_[product] == 1) {
          return written("fma({})",
                         {product->arguments[0], product->arguments[1], arguments[1 - side]});
        }
      }
      break;
    default:
      break;
  }
  return written(form_of(*value), arguments);
}

std::string Writer::parameter(const Value* value) const {
  const size_t place = std::ranges::find(words_.parameters, value) - words_.parameters.begin();
  const std::string_view type = glsl_name(value->type);
  if (value->is_short) {
    const size_t half = place - words_.long_count();
    const size_t word = words_.operands.size() + words_.long_count() + half / 2;
    return join(type, "(unpack32(WORD(", word, half % 2 == 0 ? ")).x)" : ")).y)");
  }
  return join(value->is_float() ? "from_bits_" : "", type, "(WORD(", words_.operands.size() + place,
              "))");
}

// The load's bits, or if it `decodes` their value as `dtype`.
std::string Writer::element(const Value* load, DType dtype, bool decodes, Scope& scope) {
  const char* name = glsl_name(dtype);
  if (!can_be_fetched(load)) {
    const Access access = access_of(load);
    std::string one =
        join(decodes ? "LOAD(" : "LOAD_BITS(", name, ", WORD(", words_.of_operand(access.operand),
             "), ", text(access.index, scope), ")");
    if (access.mask->is_constant(1)) return one;
    return filled("({0} ? {1} : {2})", {text(access.mask, scope), one, decodes ? "0" : "uvec2(0)"});
  }
  // Those in slots have been fetched ahead.
  Scope* outermost = &scope;
  while (outermost->parent != nullptr) outermost = outermost->parent;
  if (!fetched_.contains(load)) fetch(load, *outermost);
  const std::string& place = fetched_[load];
  if (vectors_.is_uniform(load)) {
    return decodes ? join("COMPONENT(", name, ", ", place, ", 0)") : place + ".xy";
  }
  return join(decodes ? "RUN_COMPONENT(" : "RUN_BITS(", name, ", ", place, ")");
}

std::string reducer_name(int64_t number) { return join("total", number); }

}  // namespace hekla::kernels::codegen
