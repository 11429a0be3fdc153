#include "aten/device/captured_generators.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "gpu/device.h"
#include "kernels/elementwise/copy.h"

namespace hekla::aten {

struct Origin {
  uint64_t name;
  GeneratorState latest;
  std::shared_ptr<kernels::Temporary> storage;
  kernels::View words;
};

namespace {

constexpr int64_t kMostGenerators = 32;

struct Registry {
  std::mutex mutex;
  std::map<uint64_t, std::weak_ptr<Origin>> origins;
  std::array<std::atomic<CapturedGenerators*>, gpu::kMaxDevices> last_begun{};
};

// Never destroyed, like the devices.
Registry& registry() {
  static Registry& instance = *std::make_unique<Registry>().release();
  return instance;
}

std::shared_ptr<Origin> origin_named(uint64_t name) {
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().origins.find(name);
  return found != registry().origins.end() ? found->second.lock() : nullptr;
}

}  // namespace

CapturedGenerators::CapturedGenerators(gpu::Device& device)
    : device_(device),
      words_(std::make_shared<kernels::Temporary>(device, kernels::DType::Int64,
                                                  kernels::Dims{kMostGenerators, 2})) {}

CapturedGenerators::~CapturedGenerators() {
  entries_.clear();
  read_origins_.clear();
  const std::scoped_lock lock(registry().mutex);
  std::erase_if(registry().origins, [](const auto& each) { return each.second.expired(); });
}

void CapturedGenerators::begin_capture() { registry().last_begun[device_.index()] = this; }

GeneratorState& CapturedGenerators::state_of(const at::Generator& generator) {
  const auto found = std::ranges::find(entries_, generator, &Entry::generator);
  if (found != entries_.end()) return found->state;
  TORCH_CHECK(std::ssize(entries_) < kMostGenerators, "A graph can use at most ", kMostGenerators,
              " generators.");
  // No program will choose these 64 bits for a seed.
  const uint64_t name = c10::detail::getNonDeterministicRandom();
  const auto origin = std::make_shared<Origin>(
      Origin{name, eager_state(generator), words_, words_->view().select(0, std::ssize(entries_))});
  const std::scoped_lock lock(registry().mutex);
  registry().origins.emplace(name, origin);
  return entries_.emplace_back(Entry{generator, origin, {name, 0}}).state;
}

RandomState CapturedGenerators::reserve(const at::Generator& generator, uint64_t count) {
  GeneratorState& state = state_of(generator);
  const uint64_t offset = std::exchange(state.offset, state.offset + count);
  const std::shared_ptr<Origin> origin = origin_named(state.seed);
  if (!origin) return {state.seed, offset};
  if (std::ranges::count(read_origins_, origin) == 0) read_origins_.push_back(origin);
  return {0, offset, origin->words};
}

void CapturedGenerators::prepare_replay() {
  for (Entry& entry : entries_) {
    const std::scoped_lock lock(entry.generator.mutex());
    GeneratorState& eager = eager_state(entry.generator);
    const GeneratorState start = entry.origin->latest = eager;
    eager = resolved(entry.state);
    kernels::fill(entry.origin->words.select(0, 0), static_cast<int64_t>(start.seed));
    kernels::fill(entry.origin->words.select(0, 1), static_cast<int64_t>(start.offset));
  }
}

GeneratorState& captured_state(const at::Generator& generator, c10::DeviceIndex device) {
  return registry().last_begun[device].load()->state_of(generator);
}

RandomState reserve_random_in_graph(const at::Generator& generator, c10::DeviceIndex device,
                                    uint64_t count) {
  return registry().last_begun[device].load()->reserve(generator, count);
}

GeneratorState resolved(GeneratorState state) {
  const std::shared_ptr<Origin> origin = origin_named(state.seed);
  if (!origin) return state;
  return {origin->latest.seed, origin->latest.offset + state.offset};
}

}  // namespace hekla::aten
