// The generators of a graph, which each replay moves on as the eager block would.
//
// During a capture a generator has a second state. That counts from an origin: the state at the
// start of a replay, which kernels read from memory. In place of a seed it holds the origin's name.
// So a state can be saved and restored as usual, within a graph, in another, or after a replay.
#pragma once

#include <deque>
#include <memory>

#include "aten/device/generator.h"
#include "kernels/core/view.h"

namespace hekla::aten {

struct Origin;

class CapturedGenerators {
 public:
  // Make it before the capture begins, so that no captured kernel has used its memory.
  explicit CapturedGenerators(gpu::Device& device);
  ~CapturedGenerators();
  CapturedGenerators(const CapturedGenerators&) = delete;
  CapturedGenerators& operator=(const CapturedGenerators&) = delete;

  // From here on, the functions below serve this graph on its device.
  void begin_capture();
  GeneratorState& state_of(const at::Generator& generator);
  RandomState reserve(const at::Generator& generator, uint64_t count);

  void prepare_replay();

 private:
  struct Entry {
    at::Generator generator;
    std::shared_ptr<Origin> origin;
    GeneratorState state;
  };

  gpu::Device& device_;
  std::shared_ptr<kernels::Temporary> words_;
  std::deque<Entry> entries_;
  std::vector<std::shared_ptr<Origin>> read_origins_;  // Other graphs' too.
};

// These two are for a thread whose launches on `device` are being captured.
GeneratorState& captured_state(const at::Generator& generator, c10::DeviceIndex device);
RandomState reserve_random_in_graph(const at::Generator& generator, c10::DeviceIndex device,
                                    uint64_t count);

// What a state that counts from an origin meant in the latest replay. Any other stays as it is.
GeneratorState resolved(GeneratorState state);

}  // namespace hekla::aten
