// Chooses among ways to do one piece of work: by their estimated cost, or by timing them once.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "gpu/support/fixed_vector.h"
#include "gpu/vulkan/statistics.h"

namespace hekla::gpu {

class Context;
class Stream;

struct Estimate {
  int choice;  // Must be valid for all work with the same key.
  double cost;
};
using Estimates = FixedVector<Estimate, 128>;

// Tells apart the kinds of work that may differ in their best choice.
class TuningKey {
 public:
  enum class Work : uint8_t { Gemm, Convolution, WeightGradient };

  explicit TuningKey(Work work) { add({static_cast<int64_t>(work)}); }
  TuningKey& add(std::initializer_list<int64_t> facts);
  // Sizes within about a tenth of each other count as one, which bounds the number of keys.
  TuningKey& add_sizes(std::initializer_list<int64_t> sizes);

  bool operator<(const TuningKey& other) const {
    return std::ranges::lexicographical_compare(words_, other.words_);
  }

 private:
  friend class Tuner;
  FixedVector<int64_t, 32> words_;
};

inline const Estimate& cheapest(const Estimates& estimates) {
  return *std::ranges::min_element(estimates, {}, &Estimate::cost);
}

class Tuner {
 public:
  Tuner(const Context& context, Stream& stream, CacheStatistics& statistics)
      : context_(context), stream_(stream), statistics_(statistics) {}

  // Choices are timed while `is_wanted` says so.
  static void set_switch(bool (*is_wanted)());
  // Until this is called the device is being calibrated, and nothing is timed.
  void allow_timing() { is_allowed_ = true; }

  // Calls `run` with the best choice. Before that it may call it with others, so each call must
  // leave the same results, whatever the ones before it have written.
  template <class Run>
  void run_best(const Estimates& estimates, const TuningKey& key, const Run& run) {
    if (estimates.size() == 1 || !is_on()) {
      run(cheapest(estimates).choice);
      return;
    }
    const std::optional<int> known = recall(key);
    run(known ? *known : find(estimates, key, std::cref(run)));
  }

 private:
  [[nodiscard]] bool is_on() const;
  std::optional<int> recall(const TuningKey& key);
  int find(const Estimates& estimates, const TuningKey& key, const std::function<void(int)>& run);
  int measure(Estimates estimates, const std::function<void(int)>& run);

  const Context& context_;
  Stream& stream_;
  CacheStatistics& statistics_;
  bool is_allowed_ = false;
  std::mutex mutex_;
  std::map<TuningKey, int> choices_;
};

}  // namespace hekla::gpu
