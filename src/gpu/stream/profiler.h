// Times each of a stream's commands.
#pragma once

#include <vector>

#include "gpu/stream/capture.h"
#include "gpu/stream/kernel_time.h"

namespace hekla::gpu {

// Between `start` and `stop`, commands run one at a time. Both wait for the device.
class Profiler {
 public:
  Profiler(Sequencer& sequencer, const Capture& capture)
      : sequencer_(sequencer), capture_(capture) {}

  ProfileMark start();
  std::vector<KernelTime> stop(const ProfileMark& start);

 private:
  ProfileMark mark();

  Sequencer& sequencer_;
  const Capture& capture_;
};

}  // namespace hekla::gpu
