// Launches that are captured once and then replayed as one submission.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "gpu/device.h"

namespace hekla::gpu {

class Graph {
 public:
  // Begins the capture. Until it ends, memory comes from the private `arena`, which graphs may
  // share. Capture::begin explains `is_private`.
  Graph(Device& device, int64_t arena, bool is_private);
  // Ends a capture that is still open, and waits for the last replay.
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  void end_capture();
  void replay();

 private:
  enum class State : uint8_t { Capturing, Failed, Ready };

  Device& device_;
  int64_t arena_;
  State state_ = State::Capturing;
  std::unique_ptr<Recording> recording_;
  // A replay must not touch memory that has gone back to the driver, whatever the program frees.
  std::vector<std::shared_ptr<Buffer>> segments_;
  Ticket last_replay_ = 0;
};

}  // namespace hekla::gpu
