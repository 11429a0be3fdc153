// A run of a trace's operations, as one launch.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpu/launch.h"
#include "kernels/fusion/chain.h"
#include "kernels/fusion/lowering.h"

namespace hekla::kernels::fusion {

// Which operands must not share memory. A kernel's threads run in any order, and the allocator
// gives a freed input's memory to later results.
class Hazards {
 public:
  Hazards(const Trace& trace, const Chain& chain);

  // `producer` is the trace's first launch.
  [[nodiscard]] bool are_absent(const Trace& trace, const gpu::Dispatch& producer) const;

 private:
  struct Pair {
    int stored;
    int other;
    // Where each element is read by the thread that stores it, the two may lie this far apart.
    std::optional<int64_t> safe_distance;
  };

  std::vector<Pair> pairs_;
  // For an epilogue.
  int own_ = kNone;
  int stored_ = kNone;
  std::vector<int> loaded_;
};

// A copy that is never freed, or `otherwise` once the process has as many as it may.
const char* lasting_name(const std::string& name, const char* otherwise);

class Kernel {
 public:
  // Empty once the process has as many fused kernels as it may.
  static std::optional<Kernel> make(const Trace& trace, const Chain& chain, int first, int end);

  // `launches` are those of the trace's operations.
  [[nodiscard]] gpu::Launch launch(gpu::Device& device, const Trace& trace,
                                   std::span<const std::optional<gpu::Dispatch>> launches) const;
  // Returns the number of words that it has appended.
  size_t add_as_prologue(gpu::Launch& launch, const Trace& trace, int place) const;
  [[nodiscard]] const char* name() const { return name_; }

 private:
  void push_words(gpu::Launch& launch, const Trace& trace) const;

  const char* source_ = nullptr;
  const char* name_ = nullptr;
  std::vector<Word> words_;
  int frame_ = 0;  // The anchor, or else the last operation.
  int stored_ = 0;
  bool stores_elements_ = false;
  int64_t count_ = 0;
  int vector_width_ = 1;
  int slots_ = 1;
  double operations_ = 0;
};

}  // namespace hekla::kernels::fusion
