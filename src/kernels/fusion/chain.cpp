#include "kernels/fusion/chain.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace hekla::kernels::fusion {
namespace {

using enum Value::Origin;

// These bound a kernel's code and its registers.
constexpr size_t kMostValues = 100;
constexpr int kMostLoads = 16;
constexpr int kWidestVector = 8;
// Below this a launch takes as long as one thread does, so each has a single element.
constexpr int64_t kFewestPackedElements = int64_t{1} << 14;

struct Visit {
  int operand;
  Placement placement;
  int value;
};

// Starts from the stores, and works back to the loads. Members that give a value's number give
// kNone where the operations cannot be fused.
class Builder {
 public:
  Builder(const Trace& trace, int first, Chain& chain)
      : trace_(trace), first_(first), chain_(chain), space_(chain.space) {}

  bool gather();
  bool store(int operand);

 private:
  [[nodiscard]] const Operation& operation_of(int operand) const {
    return trace_.operations[trace_.operands[operand].operation];
  }
  int add(const Value& value);
  int read(int operand, const Placement& placement);
  int read_all(Value value, int first, int end, const Placement& placement);
  int compute(int operand, const Placement& placement);
  int compute_anew(int operand, const Placement& placement);
  int choose(const Operation& operation, int piece, int64_t start, Placement placement);

  const Trace& trace_;
  int first_;
  Chain& chain_;
  Space& space_;
  std::vector<Visit> visits_;
};

// The dimensions of the operand's operation that it has an element for each place in.
int first_dim_of(const Trace& trace, int operand) {
  const Operation& operation = trace.operations[trace.operands[operand].operation];
  const bool is_for_slice = operation.kind == Kind::Reduction &&
                            operand - operation.first_operand >= operation.element_operands;
  return is_for_slice ? operation.reduced_rank : 0;
}

int64_t elements_of(const Trace& trace, int operand) {
  const Operation& operation = trace.operations[trace.operands[operand].operation];
  return count_of(operation.sizes, first_dim_of(trace, operand), operation.rank);
}

int Builder::add(const Value& value) {
  std::vector<Value>& values = chain_.values;
  const auto found = std::ranges::find(values, value);
  if (found != values.end()) return static_cast<int>(found - values.begin());
  if (values.size() == kMostValues) return kNone;
  values.push_back(value);
  return static_cast<int>(values.size()) - 1;
}

int Builder::read(int operand, const Placement& placement) {
  const Operand& input = trace_.operands[operand];
  if (input.role == Role::Counter)
    return add({Counter, operand, {}, placement.access(input.strides)});
  if (input.role != Role::Read) {
    return add({input.role == Role::Constant ? Constant : Absent, operand});
  }
  Access access = placement.access(input.strides);
  if (input.source == kNone || trace_.operands[input.source].operation < first_) {
    return add({Load, input.twin, {}, access});
  }
  const Operand& source = trace_.operands[input.source];
  if (size_of(source.dtype) != size_of(input.dtype)) return kNone;
  access.offset += input.offset;
  const auto there = space_.place(access, operation_of(input.source).sizes, source.strides);
  return there ? compute(input.source, *there) : kNone;
}

int Builder::read_all(Value value, int first, int end, const Placement& placement) {
  for (int operand = first; operand < end; ++operand) {
    const int argument = read(operand, placement);
    if (argument == kNone) return kNone;
    value.arguments.push_back(static_cast<int16_t>(argument));
  }
  return add(value);
}

int Builder::compute(int operand, const Placement& placement) {
  for (const Visit& visit : visits_) {
    if (visit.operand == operand && visit.placement == placement) return visit.value;
  }
  if (visits_.size() > kMostValues) return kNone;
  const int value = compute_anew(operand, placement);
  visits_.push_back({operand, placement, value});
  return value;
}

int Builder::compute_anew(int operand, const Placement& placement) {
  const Operation& operation = operation_of(operand);
  const int first = operation.first_operand;
  if (operation.kind == Kind::Concatenation) return choose(operation, first + 1, 0, placement);
  if (operation.kind == Kind::Map) {
    return read_all({Map, operand}, first + 1, operation.end_operand, placement);
  }
  // A thread has only its own slice of a reduction, and only its own element of a producer.
  const Access own =
      placement.access(dense_strides(operation.sizes, operation.reduced_rank, operation.rank));
  if (own.offset != 0 || own.strides != space_.dense(space_.reduced_rank()).strides) return kNone;
  if (operation.kind == Kind::Producer) return add({Own, operand});
  if (operand - first >= operation.element_operands) return add({Result, operand});
  return read_all({Rewrite, operand}, first, first + operation.inputs, placement);
}

// Among the pieces from `piece` on. That one begins at `start` in the joined dimension.
int Builder::choose(const Operation& operation, int piece, int64_t start, Placement placement) {
  const int joined = operation.joined_dim;
  const int64_t end = start + trace_.operands[piece].length;
  // The coordinate's range, and the dimension of the space that moves it furthest.
  int64_t lowest = placement.start[joined];
  int64_t reach = 0;
  int outer = kNone;
  Box& box = placement.box;
  for (int dim = 0; dim < space_.rank(); ++dim) {
    const int64_t step = placement.dims[dim] == joined ? placement.steps[dim] : 0;
    lowest += step * box.low[dim];
    if (step == 0 || box.high[dim] - box.low[dim] == 1) continue;
    reach += step * (box.high[dim] - box.low[dim] - 1);
    if (outer == kNone || step > placement.steps[outer]) outer = dim;
  }
  if (lowest >= end) return choose(operation, piece + 1, end, placement);
  if (lowest + reach < end) {
    placement.start[joined] -= static_cast<int32_t>(start);
    return read(piece, placement);
  }

  const int64_t step = placement.steps[outer];
  const int64_t inner_reach = reach - step * (box.high[outer] - box.low[outer] - 1);
  const int64_t moves = (end - lowest + step - 1) / step;
  if (lowest + (moves - 1) * step + inner_reach >= end) return kNone;
  Placement rest = placement;
  rest.box.low[outer] = box.high[outer] = box.low[outer] + static_cast<int32_t>(moves);
  const int within = choose(operation, piece, start, placement);
  const int beyond = within == kNone ? kNone : choose(operation, piece + 1, end, rest);
  if (beyond == kNone) return kNone;
  Box test = space_.whole();
  test.high[outer] = box.high[outer];
  return add({Choice,
              operation.first_operand,
              {static_cast<int16_t>(within), static_cast<int16_t>(beyond)},
              {.box = test}});
}

bool Builder::gather() {
  if (chain_.anchor == kNone) return true;
  const Operation& anchor = trace_.operations[chain_.anchor];
  const auto placement =
      space_.place(space_.dense(), anchor.sizes, dense_strides(anchor.sizes, 0, anchor.rank));
  for (int input = 0; placement && input < anchor.early_inputs; ++input) {
    if (chain_.items.emplace_back(read(anchor.first_operand + input, *placement)) == kNone) {
      return false;
    }
  }
  // The reduce engine itself loads what is given for each slice.
  for (int operand = anchor.first_operand + anchor.element_operands; operand < anchor.end_operand;
       ++operand) {
    const int source = trace_.operands[operand].source;
    if (source != kNone && trace_.operands[source].operation >= first_) return false;
  }
  return placement.has_value();
}

bool Builder::store(int operand) {
  const Operation& operation = operation_of(operand);
  const int64_t elements = elements_of(trace_, operand);
  const int first_dim =
      elements == count_of(space_.sizes(), 0, space_.rank()) ? 0 : space_.reduced_rank();
  if (elements != count_of(space_.sizes(), first_dim, space_.rank())) return false;

  const Extents dense =
      dense_strides(operation.sizes, first_dim_of(trace_, operand), operation.rank);
  const auto visited = std::ranges::find_if(visits_, [&](const Visit& visit) {
    return visit.operand == operand &&
           space_.is_one_to_one(visit.placement.access(dense), first_dim);
  });
  const std::optional<Placement> placement =
      visited != visits_.end() ? visited->placement
                               : space_.place(space_.dense(first_dim), operation.sizes, dense);
  const int value = placement ? compute(operand, *placement) : kNone;
  if (!placement || value == kNone) return false;
  chain_.stores.push_back(
      {operand, value, placement->access(trace_.operands[operand].strides), first_dim > 0});
  return true;
}

// The operands to store, from the last. A result that nothing has read is stored even if it has
// been freed, or a program that times an operator would time nothing.
std::vector<int> needed_after(const Trace& trace, int first, int end) {
  std::vector<int> needed;
  for (int number = end - 1; number >= first; --number) {
    const Operation& operation = trace.operations[number];
    const size_t before = needed.size();
    int first_written = kNone;
    bool is_read = false;
    for (int index = operation.end_operand - 1; index >= operation.first_operand; --index) {
      const Operand& operand = trace.operands[index];
      if (operand.role != Role::Written) continue;
      if (!operand.is_dead || operand.last_reader >= end) needed.push_back(index);
      is_read |= operand.last_reader != kNone;
      first_written = index;
    }
    if (!is_read && needed.size() == before) needed.push_back(first_written);
  }
  return needed;
}

template <class Visitor>
void for_each_access(const Trace& trace, const Chain& chain, Visitor visit) {
  for (const Value& value : chain.values) {
    if (value.origin == Load) visit(trace.operands[value.operand], value.access);
  }
  for (const Store& store : chain.stores) visit(trace.operands[store.operand], store.access);
}

// False if the anchor's vectors would straddle rows or pieces.
bool choose_vector_width(const Trace& trace, Chain& chain) {
  const Space& space = chain.space;
  int32_t edges = space.sizes()[0];
  for (const Value& value : chain.values)
    edges |= value.access.box.low[0] | value.access.box.high[0];
  if (chain.anchor != kNone || chain.prologue) {
    chain.vector_width =
        chain.prologue ? chain.prologue->vector_width : trace.operations[chain.anchor].vector_width;
    return edges % chain.vector_width == 0;
  }
  if (count_of(space.sizes(), 0, space.rank()) < kFewestPackedElements) return true;
  int width = 1;
  for_each_access(trace, chain, [&](const Operand& operand, const Access& access) {
    if (access.strides[0] != 1) return;
    const int widest = widest_vector(operand.dtype);
    width = std::max(width, widest);
    if (const int alignment = alignment_of(operand, access); alignment < widest) edges |= alignment;
  });
  chain.vector_width = std::min({width, edges & -edges, kWidestVector});
  return true;
}

bool stores_densely(const Chain& chain) {
  return chain.stores.size() == 1 && chain.stores[0].access == chain.space.dense();
}

// A producer stores the one result of its epilogue in place of its own.
bool suits_producer(const Trace& trace, const Chain& chain) {
  const Operand& own = trace.operands[trace.operations[chain.anchor].first_operand];
  const Operand& stored = trace.operands[chain.stores[0].operand];
  return stores_densely(chain) && size_of(stored.dtype) == size_of(own.dtype) &&
         stored.misalignment == own.misalignment &&
         std::ranges::count(chain.values, Own, &Value::origin) == 1;
}

}  // namespace

std::optional<Chain> make_chain(const Trace& trace, int first, int end,
                                std::optional<Prologue> prologue) {
  int anchor = kNone;
  for (int number = first; number < end; ++number) {
    if (!trace.operations[number].is_anchor()) continue;
    if (anchor != kNone) return std::nullopt;
    anchor = number;
  }
  const std::vector<int> needed = needed_after(trace, first, end);
  if (needed.empty()) return std::nullopt;
  const Operation& frame =
      trace.operations[anchor != kNone ? anchor : trace.operands[needed[0]].operation];
  Chain chain{{frame.sizes, frame.rank, frame.reduced_rank}, anchor};
  while (true) {
    Builder builder(trace, first, chain);
    if (builder.gather() &&
        std::ranges::all_of(needed, [&](int each) { return builder.store(each); })) {
      break;
    }
    if (!chain.space.refine()) return std::nullopt;
    chain = {chain.space, anchor};
  }
  chain.prologue = prologue;
  if ((prologue && !stores_densely(chain)) ||
      std::ranges::count(chain.values, Load, &Value::origin) > kMostLoads ||
      !choose_vector_width(trace, chain) ||
      (frame.kind == Kind::Producer && !suits_producer(trace, chain))) {
    return std::nullopt;
  }
  return chain;
}

int alignment_of(const Operand& operand, const Access& access) {
  if (access.strides[0] != 1) return 1;
  int64_t bits = (access.offset + operand.misalignment / size_of(operand.dtype)) |
                 widest_vector(operand.dtype);
  for (int dim = 1; dim < kMostDims; ++dim) bits |= access.strides[dim];
  return static_cast<int>(bits & -bits);
}

double operations_of(const Trace& trace, const Chain& chain) {
  constexpr double kCheap = 4;
  constexpr double kCostly = 24;
  // What a reduction sums is computed again for the stores.
  const int last_item = chain.items.empty() ? kNone : std::ranges::max(chain.items);
  const bool revisits = !std::ranges::all_of(chain.stores, &Store::is_for_slice);
  double operations = 0;
  for (int number = 0; number < std::ssize(chain.values); ++number) {
    const Value& value = chain.values[number];
    const Operation& operation = trace.operations[trace.operands[value.operand].operation];
    double own = value.origin == Map && !operation.is_cheap ? kCostly : kCheap;
    if (value.origin == Load) own = 2 + 3 * kCheap / chain.vector_width;
    if (value.origin != Constant) operations += revisits && number <= last_item ? 2 * own : own;
  }
  return operations;
}

// Over laptops and large cards alike, a launch takes about as long as a few megabytes, and a byte
// as long as ten to twenty operations.
double cost_of(const Trace& trace, const Chain& chain) {
  constexpr double kLaunch = 3e6;
  constexpr double kOperationsPerByte = 16;
  // A load or a store of fewer bytes takes as long.
  constexpr int64_t kShortestAccess = 6;
  const Space& space = chain.space;
  const auto count = static_cast<double>(count_of(space.sizes(), 0, space.rank()));
  double cost = kLaunch + count * operations_of(trace, chain) / kOperationsPerByte;
  // A reduction's threads each take many elements, whatever work is added to them.
  if (space.reduced_rank() > 0 && chain.vector_width == 1) cost += cost - kLaunch;
  for_each_access(trace, chain, [&](const Operand& operand, const Access& access) {
    double elements = 1;
    for (int dim = 0; dim < space.rank(); ++dim) {
      if (access.strides[dim] != 0) elements *= access.box.high[dim] - access.box.low[dim];
    }
    const int64_t size = size_of(operand.dtype);
    const int64_t width = std::min(alignment_of(operand, access), chain.vector_width);
    const int64_t spread = std::min<int64_t>(std::abs(access.strides[0]) * size, kVectorBytes);
    cost += elements * static_cast<double>(std::max({size, spread, kShortestAccess / width}));
  });
  return cost;
}

}  // namespace hekla::kernels::fusion
