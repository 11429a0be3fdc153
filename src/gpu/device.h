// The devices of this process.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "gpu/memory/caching_allocator.h"
#include "gpu/memory/pinned_memory.h"
#include "gpu/memory/replicas.h"
#include "gpu/stream/stream.h"
#include "gpu/support/capabilities.h"
#include "gpu/support/planning.h"
#include "gpu/tuner.h"
#include "gpu/vulkan/statistics.h"

namespace hekla::gpu {

class Adapter;
class Context;
class Pipelines;

class Device {
 public:
  Device(const Adapter& adapter, int index);
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] const Capabilities& capabilities() const {
    return *plans_[static_cast<size_t>(current_planning())];
  }
  [[nodiscard]] const Rates& rates() const;
  Stream& stream() { return stream_; }
  Allocator& allocator() { return allocator_; }
  PinnedMemory& pinned_memory() { return pinned_memory_; }
  Pipelines& pipelines() { return *pipelines_; }
  Replicas& replicas() { return replicas_; }
  Tuner& tuner() { return tuner_; }
  [[nodiscard]] const CacheStatistics& cache_statistics() const { return statistics_; }
  [[nodiscard]] const Context& context() const { return *context_; }

  // These are for calibration, before any other thread has the device.
  void try_out(const Capabilities& trial) { plans_.fill(&adopted_.emplace_back(trial)); }
  void adopt(const Capabilities& fastest, const Capabilities& repeatable);
  void adopt(const Rates& rates);
  // Leaves no trace of that work in the device's figures.
  void forget_calibration();

  // The number of kernel variants that are ready to run.
  size_t kernel_count();
  // Waits for those that are being built in the background.
  void finish_kernels();

 private:
  int index_;
  std::deque<Capabilities> adopted_;  // Kernel variants point at these.
  std::array<const Capabilities*, kPlannings> plans_{};
  CacheStatistics statistics_;
  std::unique_ptr<Context> context_;
  std::unique_ptr<Pipelines> pipelines_;
  Stream stream_;
  Allocator allocator_;
  PinnedMemory pinned_memory_;
  Replicas replicas_;
  Tuner tuner_;
};

inline constexpr int kMaxDevices = 64;

// These start Vulkan on first use. They raise for a bad environment variable.
int device_count();
// As reported: see Device::capabilities for what kernels go by.
const Capabilities& capabilities_of(int index);
// Why there is no device; empty when there is one.
std::string unavailable_reason();
// A line for each device that lacks a required feature.
std::vector<std::string> rejected_devices();

// Opens the device on first use. Raises for an unknown index, and in a forked child.
Device& device(int index);
// Null until the device has been opened.
Device* device_if_open(int index) noexcept;

// Finishes all work, and ends the threads that build kernels. Call it as the process begins to
// exit, while the statics that the compilers use are still alive. A fault that no wait has raised
// is printed, and the process will exit with the status 1.
void prepare_to_exit();

// `calibrate` is given each device as it is opened. Without one, a device keeps what its driver has
// reported and the rates of a slow GPU.
struct Offers {
  std::vector<Capabilities> by_subgroup_size;  // Smallest first.
  int default_size;
  bool doubts_matrices;
  std::string identity;  // Of the device, its driver and the settings that concern it.
};
void set_calibration(void (*calibrate)(Device&, const Offers&));

// Called with notices such as "no GPU was found". The default prints to standard error.
void set_notice_handler(void (*handler)(const std::string&));

}  // namespace hekla::gpu
