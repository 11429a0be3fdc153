#include "gpu/tuner.h"

#include <bit>
#include <deque>
#include <limits>
#include <span>

#include "gpu/compiler/disk_cache.h"
#include "gpu/compiler/sources.h"
#include "gpu/stream/stream.h"
#include "gpu/vulkan/context.h"

namespace hekla::gpu {
namespace {

constexpr int kSignificantBits = 4;
// Each further candidate may cost a compilation, and is less likely to win.
constexpr size_t kMostCandidates = 8;
constexpr double kMostCostOverCheapest = 1.7;
// The fastest round counts, since a gap in the device's work can only add time.
constexpr int kRounds = 3;

std::atomic<bool (*)()> tuning_switch{nullptr};

// A choice holds for one device, driver and set of kernels.
std::string digest_for(const Adapter& adapter, std::span<const int64_t> words) {
  static const std::string kKernels = [] {
    std::string all;
    for (const SourceFile& file : embedded_sources()) all += file.text;
    return digest_of(all);
  }();
  std::string text = join(adapter.cache_identity, kKernels, adapter.capabilities.shared_memory);
  for (const int64_t word : words) text += join(" ", word);
  return digest_of(text);
}

// The timestamps on either side of some work.
class Interval {
 public:
  explicit Interval(Stream& stream) : stream_(stream), start_(stream.record_timestamp()) {}
  ~Interval() {
    stream_.release(start_);
    if (end_) stream_.release(*end_);
  }
  Interval(const Interval&) = delete;
  Interval& operator=(const Interval&) = delete;

  void end() { end_ = stream_.record_timestamp(); }
  double milliseconds() { return stream_.milliseconds_between(start_, end_.value_or(start_)); }

 private:
  Stream& stream_;
  Timestamp start_;
  std::optional<Timestamp> end_;
};

}  // namespace

TuningKey& TuningKey::add(std::initializer_list<int64_t> facts) {
  for (const int64_t fact : facts) words_.push_back(fact);
  return *this;
}

TuningKey& TuningKey::add_sizes(std::initializer_list<int64_t> sizes) {
  for (const int64_t size : sizes) {
    const int bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(size)));
    const int64_t unit = int64_t{1} << std::max(bits - kSignificantBits, 0);
    words_.push_back((size + unit - 1) & -unit);
  }
  return *this;
}

void Tuner::set_switch(bool (*is_wanted)()) { tuning_switch = is_wanted; }

bool Tuner::is_on() const {
  bool (*is_wanted)() = tuning_switch;
  return is_wanted != nullptr && is_wanted() && is_allowed_ &&
         context_.adapter.capabilities.timestamp_nanoseconds != 0;
}

std::optional<int> Tuner::recall(const TuningKey& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = choices_.find(key);
  return found != choices_.end() ? std::optional(found->second) : std::nullopt;
}

int Tuner::find(const Estimates& estimates, const TuningKey& key,
                const std::function<void(int)>& run) {
  const std::string digest = digest_for(context_.adapter, key.words_);
  const std::optional<std::string> stored = load_cache_entry(CacheKind::Choice, digest);
  const auto* known = std::ranges::find_if(
      estimates, [&](const Estimate& each) { return stored == std::to_string(each.choice); });
  int choice = 0;
  if (known != estimates.end()) {
    choice = known->choice;
    ++statistics_.loaded_choices;
  } else if (stream_.is_capturing()) {
    return cheapest(estimates).choice;
  } else {
    choice = measure(estimates, run);
    store_cache_entry(CacheKind::Choice, digest, std::to_string(choice));
    ++statistics_.measured_choices;
  }
  const std::scoped_lock lock(mutex_);
  return choices_.try_emplace(key, choice).first->second;
}

int Tuner::measure(Estimates estimates, const std::function<void(int)>& run) {
  std::ranges::stable_sort(estimates, {}, &Estimate::cost);
  while (estimates.size() > kMostCandidates ||
         estimates.back().cost > kMostCostOverCheapest * estimates[0].cost) {
    estimates.pop_back();
  }
  if (estimates.size() == 1) return estimates[0].choice;

  for (const Estimate& each : estimates) run(each.choice);  // This compiles their kernels.
  std::deque<Interval> intervals;
  for (int round = 0; round < kRounds; ++round) {
    for (const Estimate& each : estimates) {
      intervals.emplace_back(stream_);
      run(each.choice);
      intervals.back().end();
    }
  }
  stream_.flush();
  for (Estimate& each : estimates) each.cost = std::numeric_limits<double>::infinity();
  for (size_t index = 0; index < intervals.size(); ++index) {
    double& cost = estimates[index % estimates.size()].cost;
    cost = std::min(cost, intervals[index].milliseconds());
  }
  return cheapest(estimates).choice;
}

}  // namespace hekla::gpu
