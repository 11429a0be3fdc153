#include "kernels/fusion/kernel.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "gpu/compiler/sources.h"
#include "gpu/support/rounding.h"

namespace hekla::kernels::fusion {
namespace {

// Texts and names are never freed, and a program can make up new chains for ever.
constexpr size_t kMostTexts = 1024;
constexpr size_t kMostNames = 8 * kMostTexts;
// With this many runs the device is full, and each thread takes two to keep more loads in flight.
constexpr int64_t kFewestUnrolledRuns = int64_t{1} << 19;
constexpr int64_t kMostUnrolledLoads = 4;

struct Registry {
  std::mutex mutex;
  std::set<const char*> sources;
  std::set<std::string> names;
};

Registry& registry() {
  static Registry& instance = *std::make_unique<Registry>().release();
  return instance;
}

std::string name_of(const Trace& trace, int first, int end) {
  std::string name = trace.operations[first].name;
  for (int number = first + 1; number < end; ++number) {
    name += gpu::join(" + ", trace.operations[number].name);
  }
  return name;
}

}  // namespace

Hazards::Hazards(const Trace& trace, const Chain& chain) {
  const auto size = [&](int operand) { return size_of(trace.operands[operand].dtype); };
  for (const Store& store : chain.stores) {
    for (const Store& other : chain.stores) {
      if (other.operand < store.operand) pairs_.push_back({store.operand, other.operand, {}});
    }
    for (const Value& load : chain.values) {
      if (load.origin != Value::Origin::Load) continue;
      Pair& pair = pairs_.emplace_back(Pair{store.operand, load.operand, {}});
      if (!store.is_for_slice && load.access.strides == store.access.strides &&
          size(load.operand) == size(store.operand)) {
        pair.safe_distance = (store.access.offset - load.access.offset) * size(load.operand);
      }
      loaded_.push_back(load.operand);
    }
    if (chain.anchor == kNone) continue;
    const Operation& anchor = trace.operations[chain.anchor];
    for (int given = anchor.first_operand + anchor.element_operands; given < anchor.end_operand;
         ++given) {
      if (trace.operands[given].role == Role::Read) pairs_.push_back({store.operand, given, {}});
    }
    if (anchor.kind == Kind::Producer) {
      own_ = anchor.first_operand;
      stored_ = store.operand;
    }
  }
}

bool Hazards::are_absent(const Trace& trace, const gpu::Dispatch& producer) const {
  for (const Pair& pair : pairs_) {
    const gpu::Range& stored = trace.ranges[pair.stored];
    const gpu::Range& other = trace.ranges[pair.other];
    if (stored.overlaps(other) &&
        pair.safe_distance != static_cast<int64_t>(other.origin - stored.origin)) {
      return false;
    }
  }
  if (own_ == kNone) return true;
  const gpu::Range& own = trace.ranges[own_];
  return std::ranges::none_of(producer.accesses, [&](const gpu::Access& access) {
    if (access.writes && access.range.origin == own.origin) return false;
    const auto overlaps = [&](int operand) { return access.range.overlaps(trace.ranges[operand]); };
    return (trace.ranges[stored_].origin != own.origin && overlaps(stored_)) ||
           (access.writes && std::ranges::any_of(loaded_, overlaps));
  });
}

const char* lasting_name(const std::string& name, const char* otherwise) {
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  return all.names.size() < kMostNames ? all.names.insert(name).first->c_str() : otherwise;
}

std::optional<Kernel> Kernel::make(const Trace& trace, const Chain& chain, int first, int end) {
  Lowered lowered = lower(trace, chain);
  Kernel kernel;
  {
    Registry& all = registry();
    const std::scoped_lock lock(all.mutex);
    kernel.source_ = all.sources.size() < kMostTexts ? gpu::add_source(lowered.text)
                                                     : gpu::find_source(lowered.text);
    if (kernel.source_ == nullptr) return std::nullopt;
    all.sources.insert(kernel.source_);
  }
  kernel.name_ = lasting_name(name_of(trace, first, end), trace.operations[end - 1].name);
  kernel.words_ = std::move(lowered.words);
  kernel.frame_ = chain.anchor != kNone ? chain.anchor : end - 1;
  kernel.stored_ = chain.stores[0].operand;
  kernel.stores_elements_ = !std::ranges::all_of(chain.stores, &Store::is_for_slice);
  kernel.count_ = count_of(chain.space.sizes(), 0, chain.space.rank());
  kernel.vector_width_ = chain.vector_width;
  if (kernel.count_ / chain.vector_width >= kFewestUnrolledRuns &&
      std::ranges::count(chain.values, Value::Origin::Load, &Value::origin) <= kMostUnrolledLoads) {
    kernel.slots_ = chain.vector_width > 2 ? 2 : 4;
  }
  kernel.operations_ = operations_of(trace, chain) * static_cast<double>(kernel.count_);
  return kernel;
}

gpu::Launch Kernel::launch(gpu::Device& device, const Trace& trace,
                           std::span<const std::optional<gpu::Dispatch>> launches) const {
  const Operation& frame = trace.operations[frame_];
  gpu::Launch launch(device, launches[frame_].value());
  launch.named(name_);
  if (frame.kind == Kind::Producer) {
    launch.redirect(trace.ranges[frame.first_operand], trace.ranges[stored_]);
    launch.define("EPILOGUE", source_).extend(words_.size(), operations_);
  } else if (frame.kind == Kind::Reduction) {
    launch.forget_accesses()
        .define("FUSED_TEXT", source_)
        .define("FUSED", stores_elements_ ? 2 : 1);
    launch.extend(words_.size(), operations_);
  } else {
    launch.restart(source_).computes(operations_);
    launch.define("INDEX_BITS", 32).define("RUN_WIDTH", vector_width_).define("RUN_SLOTS", slots_);
  }
  push_words(launch, trace);
  if (frame.is_anchor()) {
    launch.finish(launches[frame_].value().groups);
  } else {
    launch.push(static_cast<int32_t>(count_));
    launch.finish(
        gpu::divide_up(count_, int64_t{gpu::kDefaultWorkgroupSize} * vector_width_ * slots_));
  }
  return launch;
}

size_t Kernel::add_as_prologue(gpu::Launch& launch, const Trace& trace, int place) const {
  launch.define("PROLOGUE", source_, place).computes(launch.contents().operations + operations_);
  push_words(launch.align(sizeof(uint64_t)), trace);
  return words_.size();
}

void Kernel::push_words(gpu::Launch& launch, const Trace& trace) const {
  for (const Word& word : words_) {
    if (word.use == Word::Use::Numbers) {
      launch.push(word.value);
      continue;
    }
    const gpu::Range& range = trace.ranges[word.operand];
    if (word.use == Word::Use::Constant) {
      launch.push(range.origin);
    } else {
      word.use == Word::Use::Read ? launch.reads(range, word.value)
                                  : launch.writes(range, word.value);
    }
  }
}

}  // namespace hekla::kernels::fusion
