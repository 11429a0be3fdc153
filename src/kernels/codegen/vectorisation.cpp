#include "kernels/codegen/vectorisation.h"

#include <algorithm>
#include <utility>

namespace hekla::kernels::codegen {
namespace {

// Shorter rows lie close enough together without tiles. The first is in runs. The second is in
// elements, for rows that would cost the kernel its vectors.
constexpr int64_t kShortestRow = 3;
constexpr int64_t kShortestOddRow = 256;

// Empty unless both can hold.
std::optional<Conditions> both(std::optional<Conditions> first,
                               const std::optional<Conditions>& second) {
  if (!first || !second) return std::nullopt;
  first->insert(second->begin(), second->end());
  return first;
}

// The change in x that adds one to the offset.
std::optional<Product> dense_step(const Value* offset) {
  const Values& arguments = offset->arguments;
  switch (offset->op) {
    case Op::Axis:
      return offset->axes == kX ? std::optional(Product{}) : std::nullopt;
    case Op::NaturalRest:
    case Op::Cast:
      return dense_step(arguments[0]);
    case Op::Add: {
      const std::optional<Product> left = dense_step(arguments[0]);
      const std::optional<Product> right = dense_step(arguments[1]);
      return left && right ? std::min(left, right) : std::max(left, right);
    }
    case Op::NaturalQuotient: {
      std::optional<Product> step = dense_step(arguments[0]);
      if (!step || arguments[1]->op > Op::Parameter) return std::nullopt;
      if (arguments[1]->op == Op::Constant) step->factor *= arguments[1]->number;
      if (arguments[1]->op == Op::Parameter) step->parameters.insert(arguments[1]->number);
      return step;
    }
    default:
      return std::nullopt;
  }
}

}  // namespace

Access access_of(const Value* load) {
  return {static_cast<int>(load->number), *load->dtype, load->arguments[0], load->arguments[1]};
}

Access access_of(const Effect& store) {
  return {store.operand, store.dtype, store.arguments[0], store.arguments[1]};
}

Vectorisation::Vectorisation(const Graph& graph, uint8_t axis, int width)
    : graph_(&graph), axis_(axis), width_(width) {
  for (const Value* value : graph.needed()) {
    courses_.emplace(value, course_of(value));
    if (value->op == Op::Load) accesses_.push_back(access_of(value));
  }
  for (const Effect& effect : graph.effects) {
    if (effect.writes()) accesses_.push_back(access_of(effect));
  }
}

Vectorisation Vectorisation::best_for(const Graph& graph) {
  const bool is_across =
      graph.setting == Setting::Positions || (is_dense(graph, kX) && !is_dense(graph, kR));
  const Vectorisation single(graph, is_across ? kX : kR, 1);
  int width = 0;
  for (const Access& access : single.accesses_) {
    if (single.is_run(access.index)) width = std::max(width, widest_vector(access.dtype));
  }
  width = width == 0 ? widest_vector(DType::Float32) : std::min(width, kWidestRun);
  Vectorisation widest(graph, single.axis_, width);
  if (width < kWidestRun) return widest;
  Vectorisation half(graph, single.axis_, width / 2);
  return half.scattered().size() < widest.scattered().size() ? half : widest;
}

bool Vectorisation::is_uniform(const Value* value) const {
  const std::optional<Course>& course = courses_.at(value);
  return course && course->step == 0;
}

bool Vectorisation::is_run(const Value* value) const {
  return counts_up(value, width_).has_value();
}

bool Vectorisation::is_run(const Access& access) const { return moves_vectors(access).has_value(); }

Conditions Vectorisation::conditions() const {
  Conditions all;
  const auto add = [&](std::optional<Conditions> each) {
    if (each) all.merge(*each);
  };
  for (const auto& [value, course] : courses_) {
    add(is_uniform(value) ? course->conditions : counts_up(value, width_));
  }
  for (const Access& access : accesses_) add(moves_vectors(access));
  return all;
}

Values Vectorisation::scattered() const {
  Values indices;
  for (const Access& access : accesses_) {
    if (!is_run(access) && !(is_uniform(access.index) && is_uniform(access.mask))) {
      indices.push_back(access.index);
    }
  }
  return indices;
}

std::optional<Product> Vectorisation::row_length() const {
  std::vector<Product> steps;
  for (const Value* index : scattered()) {
    std::optional<Product> step = dense_step(index);
    if (!step) continue;
    const int64_t shortest = step->factor % width_ == 0 ? kShortestRow * width_ : kShortestOddRow;
    if (!step->parameters.empty() || step->factor >= shortest) steps.push_back(std::move(*step));
  }
  if (steps.empty()) return std::nullopt;
  return std::ranges::max(steps, {},
                          [&](const Product& step) { return std::ranges::count(steps, step); });
}

std::optional<Conditions> Vectorisation::counts_up(const Value* value, int multiple) const {
  const std::optional<Course>& course = courses_.at(value);
  if (!course || course->step != 1) return std::nullopt;
  return both(course->conditions, alignment(value, multiple));
}

std::optional<Conditions> Vectorisation::moves_vectors(const Access& access) const {
  if (!is_uniform(access.mask) || graph_->unaligned.contains(access.operand)) return std::nullopt;
  return counts_up(access.index, std::min(width_, widest_vector(access.dtype)));
}

// When the value at the first component is such a multiple.
std::optional<Conditions> Vectorisation::alignment(const Value* value, int multiple) const {
  const auto given = [](bool holds) { return holds ? std::optional(Conditions{}) : std::nullopt; };
  const auto part = [&](int place) { return alignment(value->arguments[place], multiple); };
  if (!value->is_positional) return std::nullopt;
  if (value->type == Type::Divisor) return part(0);
  switch (value->op) {
    case Op::Constant:
      return given(value->number % multiple == 0);
    case Op::Parameter:
      if (value->multiple % multiple == 0) return Conditions{};
      return value->is_dynamic ? std::optional(Conditions{value->number}) : std::nullopt;
    case Op::Axis:
      return given(value->axes == axis_);
    case Op::Cast:
      return part(0);
    case Op::Mul: {
      const std::optional<Conditions> left = part(0);
      const std::optional<Conditions> right = part(1);
      return !left || (right && right->size() < left->size()) ? right : left;
    }
    case Op::Add:
    case Op::NaturalRest:
    case Op::FlooredRest:
      return both(part(0), part(1));
    default:
      return std::nullopt;
  }
}

std::optional<Vectorisation::Course> Vectorisation::course_of(const Value* value) const {
  if ((value->axes & axis_) == 0) return Course{0, {}};
  if (value->op == Op::Axis) return Course{1, {}};
  if (value->arguments.empty()) return std::nullopt;
  Course sum{0, {}};
  for (const Value* argument : value->arguments) {
    const std::optional<Course>& course = courses_.at(argument);
    if (!course) return std::nullopt;
    sum.step += course->step;
    sum.conditions.insert(course->conditions.begin(), course->conditions.end());
  }
  if (sum.step == 0) return sum;
  if (!value->is_positional) return std::nullopt;
  if (value->op == Op::Add || value->op == Op::Cast) return sum;

  // A run never straddles a multiple of its length.
  const Op op = value->op;
  const bool is_rest = op == Op::NaturalRest || op == Op::FlooredRest;
  const bool is_level = op == Op::NaturalQuotient || op == Op::FlooredQuotient || op == Op::Less ||
                        op == Op::GreaterEqual;
  if (!(is_rest || is_level) || sum.step != 1 || !is_uniform(value->arguments[1])) {
    return std::nullopt;
  }
  const std::optional<Conditions> aligned =
      both(both(sum.conditions, alignment(value->arguments[0], width_)),
           alignment(value->arguments[1], width_));
  return aligned ? std::optional(Course{is_rest ? 1 : 0, *aligned}) : std::nullopt;
}

bool is_dense(const Graph& graph, uint8_t axis) {
  const Vectorisation single(graph, axis, 1);
  uint8_t spanned = 0;
  for (const Access& access : single.accesses()) spanned |= access.index->axes;
  return std::ranges::any_of(single.accesses(), [&](const Access& access) {
    return access.index->axes == spanned && single.is_run(access.index);
  });
}

}  // namespace hekla::kernels::codegen
