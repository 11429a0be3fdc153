#include "kernels/codegen/emitter.h"

#include <algorithm>
#include <set>
#include <utility>

#include "gpu/support/error.h"
#include "kernels/codegen/library.h"

namespace hekla::kernels::codegen {
namespace {

using gpu::join;

// What one sweep over the positions does.
struct Work {
  std::vector<const Effect*> effects;
  std::vector<int64_t> reducers;
};

class Emitter {
 public:
  Emitter(const Graph& graph, const Vectorisation& vectors);

  Emitted run();

 private:
  template <class Predicate>
  Work effects_where(Predicate holds) const {
    Work work;
    for (const Effect& effect : graph_.effects) {
      if (holds(effect)) work.effects.push_back(&effect);
    }
    return work;
  }
  [[nodiscard]] int pass_of(const Effect& effect) const;
  [[nodiscard]] Values slot_loads(const Writer& writer, const Work& work) const;

  void write_effects(Writer& writer, Scope& scope, const Work& work) const;
  void write_slots(Writer& writer, Scope& scope, const Work& work) const;
  void write_pass(Writer& writer, Scope& top, int number) const;
  void write_hooks(Writer& writer, Scope& file) const;
  void write_functions(const Writer& writer, Scope& file) const;
  std::string define_reducers();

  const Graph& graph_;
  const Vectorisation& vectors_;
  std::set<int64_t> reducers_;  // Those that an effect needs.
  std::set<int64_t> loaded_;
  Emitted result_;
};

Emitter::Emitter(const Graph& graph, const Vectorisation& vectors)
    : graph_(graph), vectors_(vectors), result_{.words = {graph, vectors}} {
  for (const Value* value : graph.needed()) {
    if (value->op == Op::Load) loaded_.insert(value->number);
    if (value->op != Op::Result) continue;
    reducers_.insert(value->number);
    result_.reducing_passes = std::max(result_.reducing_passes, value->phase);
  }
  if (graph.setting != Setting::Passes) return;
  result_.passes = std::max(result_.reducing_passes, 1);
  for (const Effect& effect : graph.effects) {
    if (effect.is_everywhere) result_.passes = std::max(result_.passes, effect.phase() + 1);
  }
}

// The pass in which, or for a slice's effect after which, it takes place.
int Emitter::pass_of(const Effect& effect) const {
  // Later passes may load again what it replaces.
  const bool is_last = effect.writes() && loaded_.contains(effect.operand);
  if (effect.is_everywhere) return is_last ? result_.passes - 1 : effect.phase();
  return std::max((is_last ? result_.reducing_passes : effect.phase()) - 1, 0);
}

// The loads that the work needs in each slot, and that can be fetched.
Values Emitter::slot_loads(const Writer& writer, const Work& work) const {
  std::set<const Value*> needed;
  const auto need = [&](const Values& values) { needed.insert(values.begin(), values.end()); };
  for (const Effect* effect : work.effects) need(effect->arguments);
  for (const int64_t reducer : work.reducers) need(graph_.reducers[reducer].arguments);
  Values values = graph_.needed();
  std::for_each(values.rbegin(), values.rend(), [&](const Value* value) {
    if (needed.contains(value)) need(value->arguments);
  });
  std::erase_if(values, [&](const Value* value) {
    return !needed.contains(value) || (value->axes & graph_.slot_axis()) == 0 ||
           !writer.can_be_fetched(value);
  });
  return values;
}

// A component's values are computed before its first store, which may replace an input.
void Emitter::write_effects(Writer& writer, Scope& scope, const Work& work) const {
  const bool has_components = vectors_.axis() == kX || !work.reducers.empty() ||
                              std::ranges::any_of(work.effects, &Effect::is_everywhere);
  Scope inner{&scope, true};
  Scope& component = has_components ? inner : scope;
  const auto text = [&](const Value* value) { return writer.text(value, component); };
  std::vector<std::string> within;
  std::vector<std::string> after;

  for (const int64_t number : work.reducers) {
    std::string call = join("add_to_", reducer_name(number), "(COLUMN");
    for (const Value* argument : graph_.reducers[number].arguments) call += ", " + text(argument);
    within.push_back(call +
                     (graph_.reducers[number].kind == "MOMENTS" ? ", IS_FIRST_OF_CHUNK);" : ");"));
  }
  for (const Effect* effect : work.effects) {
    const Values& arguments = effect->arguments;
    if (effect->kind == Effect::Kind::Item) {
      scope.lines.push_back(join("CLEAR_ITEMS(", effect->operand, ");"));
      within.push_back(join("SET_ITEM(", effect->operand, ", ", text(arguments[0]), ");"));
      continue;
    }
    if (effect->kind == Effect::Kind::Check) {
      const std::string test = writer.where(arguments[0], component);
      const std::string value = text(arguments[1]);
      within.push_back(
          join(test, "report_fault(", effect->text, ", ", value, ", ", text(arguments[2]), ");"));
      continue;
    }
    const Access access = access_of(*effect);
    const char* dtype = glsl_name(access.dtype);
    const size_t word = result_.words.of_operand(access.operand);
    const std::string value = text(arguments[2]);
    const bool is_run = effect->kind == Effect::Kind::Store && vectors_.is_run(access);
    const std::string index = writer.text(access.index, is_run ? scope : component, is_run);
    const std::string test = writer.where(access.mask, is_run ? scope : component, is_run);
    if (is_run) {
      const std::string run = writer.new_name("out");
      scope.lines.push_back(join("uvec4 ", run, "[RUN_VECTORS(", dtype, ")];"));
      scope.lines.push_back(join("CLEAR_RUN(", dtype, ", ", run, ");"));
      within.push_back(join("SET_RUN_BITS(", dtype, ", ", run, ", ", value, ");"));
      after.push_back(join(test, graph_.own == access.operand ? "STORE_OWN(" : "STORE_RUN(", dtype,
                           ", ", run, ", ", word, ", ", index, ");"));
    } else {
      const std::string place = join(dtype, ", WORD(", word, "), ", index);
      within.push_back(effect->kind == Effect::Kind::Add
                           ? join(test, "add_atomically(ADDRESS(", place, "), ", value, ");")
                           : join(test, "STORE_BITS(", place, ", ", value, ");"));
    }
  }
  component.lines.insert(component.lines.end(), within.begin(), within.end());
  scope.add_block("FOR_EACH_COMPONENT", inner);
  scope.lines.insert(scope.lines.end(), after.begin(), after.end());
}

// Loads for all slots first, so that they are in flight together.
void Emitter::write_slots(Writer& writer, Scope& scope, const Work& work) const {
  const std::string position =
      join("const Index ", graph_.slot_axis() == kX ? "x" : "r", " = SLOT_POSITION;");
  Values again;
  Values first;
  for (const Value* load : slot_loads(writer, work)) {
    (writer.fetched().contains(load) ? again : first).push_back(load);
  }
  const auto fetch = [&](const char* opening, const Values& loads) {
    Scope slot{.parent = &scope, .lines = {position}};
    for (const Value* load : loads) writer.fetch(load, slot);
    if (!loads.empty()) scope.add_block(opening, slot);
  };
  if (graph_.setting == Setting::Passes) fetch("if (IS_RESIDENT == 0) FOR_EACH_FETCH", again);
  fetch("FOR_EACH_FETCH", first);
  Scope slot{.parent = &scope, .lines = {position}};
  write_effects(writer, slot, work);
  scope.add_block("FOR_EACH_SLOT if (IS_SLOT_FILLED)", slot);
}

void Emitter::write_pass(Writer& writer, Scope& top, int number) const {
  const auto effects = [&](bool are_everywhere) {
    return effects_where([&](const Effect& effect) {
      return effect.is_everywhere == are_everywhere && pass_of(effect) == number;
    });
  };
  Work work = effects(true);
  for (const int64_t reducer : reducers_) {
    if (graph_.reducers[reducer].pass() == number) work.reducers.push_back(reducer);
  }
  const auto call = [&](Scope& scope, const char* step, std::string_view kind = "") {
    for (const int64_t reducer : work.reducers) {
      if (kind.empty() || graph_.reducers[reducer].kind == kind) {
        scope.lines.push_back(join(step, reducer_name(reducer), "();"));
      }
    }
  };
  Scope chunk{&top};
  write_slots(writer, chunk, work);
  call(chunk, "end_chunk_of_", "MOMENTS");
  call(top, "start_");
  top.add_block(join("if (SWEEPS(", number, ")) FOR_EACH_CHUNK"), chunk);
  call(top, "settle_");

  Scope leader{&top};
  write_effects(writer, leader, effects(false));
  top.add_block(join("if (CONCLUDES(", number, ") && IS_LEADER)"), leader);
  if (number + 1 < result_.passes)
    top.lines.push_back(join("if (ENDS_WITH(", number, ")) return;"));
}

// The engine calls fetch() before either of the others, so they find its loads in registers.
void Emitter::write_hooks(Writer& writer, Scope& file) const {
  const auto is_item = [](const Effect& effect) { return effect.kind == Effect::Kind::Item; };
  const Scope opening{.lines = {"const Index x = SLICE;"}};
  Scope fetch = opening;
  writer.declare_in(file);
  write_slots(writer, fetch, effects_where(is_item));
  file.add_block("\nvoid fetch(const bool is_early)", fetch);

  for (const bool is_everywhere : {false, true}) {
    const Work work = effects_where([&](const Effect& effect) {
      return !is_item(effect) && effect.is_everywhere == is_everywhere;
    });
    Scope body = opening;
    Writer late = writer;
    late.declare_in(body);
    is_everywhere ? write_slots(late, body, work) : write_effects(late, body, work);
    file.add_block(is_everywhere ? "\nvoid rewrite_chunk()" : "\nvoid store_slice()", body);
  }
}

void Emitter::write_functions(const Writer& writer, Scope& file) const {
  Work work;
  for (const Effect& effect : graph_.effects) {
    if (effect.kind != Effect::Kind::Return) {
      work.effects.push_back(&effect);
      continue;
    }
    Scope body;
    Writer own = writer;
    own.declare_in(body);
    const std::string result = own.text(effect.arguments[0], body);
    write_effects(own, body, std::exchange(work, {}));
    body.lines.push_back(join("return ", result, ";"));
    file.add_block("\n" + effect.text, body);
  }
}

std::string Emitter::define_reducers() {
  std::string text;
  int64_t most_bytes = 4;
  for (const int64_t number : reducers_) {
    const Reducer& reducer = graph_.reducers[number];
    text += join("#define REDUCER ", reducer_name(number), "\n#define KIND ", reducer.kind,
                 "\n#define TOTAL ", glsl_name(reducer.dtype), "\n#define PASS ", reducer.pass(),
                 "\n#define FIRST_FIELD ", result_.state_fields,
                 "\n#include \"kernels/codegen/reducer_template.glsl\"\n");
    result_.state_fields += reducer.fields();
    most_bytes = std::max(most_bytes, reducer.fields() * size_of(reducer.dtype));
  }
  return join("#define ACROSS ", vectors_.axis() == kX ? 1 : 0, "\n#define MOST_STATE_BYTES ",
              most_bytes, "\n#include \"kernels/codegen/passes.glsl\"\n", text);
}

Emitted Emitter::run() {
  std::string& text = result_.text;
  for (const std::string& file : graph_.includes) text += join("#include \"", file, "\"\n");

  Writer writer(graph_, vectors_, result_.words);
  const Work all = effects_where([](const Effect& /*effect*/) { return true; });
  const std::string words = join("#define WORDS ", result_.words.count(), "\n");
  std::string heading = "\nvoid compute()";
  Scope file;
  Scope top;
  writer.declare_in(top);
  switch (graph_.setting) {
    case Setting::Positions:
      text += words + "#include \"kernels/codegen/pointwise.glsl\"\n";
      write_slots(writer, top, all);
      break;
    case Setting::Prologue:
      text += "#include \"kernels/codegen/prologue_template.glsl\"\n";
      heading = join("\nuvec4 load_prologue", graph_.suffix, "(Index offset)");
      top.lines.emplace_back("uvec4 loaded;");
      write_slots(writer, top, all);
      top.lines.emplace_back("return loaded;");
      break;
    case Setting::Functions:
      text += "#include \"kernels/codegen/functions.glsl\"\n";
      write_functions(writer, file);
      break;
    case Setting::Passes:
      text += words + define_reducers();
      top.lines.emplace_back("const Index x = SLICE;");
      for (int number = 0; number < result_.passes; ++number) write_pass(writer, top, number);
      break;
    case Setting::Engine:
      text += "#include \"kernels/codegen/engine_hooks.glsl\"\n";
      write_hooks(writer, file);
      break;
  }
  file.add_block(heading, top);
  text += define_functions(graph_);
  for (const std::string& line : file.lines) text += line + "\n";
  return std::move(result_);
}

}  // namespace

Emitted emit(const Graph& graph, const Vectorisation& vectors) {
  return Emitter(graph, vectors).run();
}

}  // namespace hekla::kernels::codegen
