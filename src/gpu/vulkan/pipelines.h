// A device's compiled kernels. Private to gpu/.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "gpu/compiler/disk_cache.h"
#include "gpu/compiler/variant.h"
#include "gpu/support/workers.h"
#include "gpu/vulkan/context.h"
#include "gpu/vulkan/lookahead.h"
#include "gpu/vulkan/statistics.h"

namespace hekla::gpu {

// It lives as long as the device.
struct Pipeline {
  std::string digest;
  // These are set when the process first asks for it.
  std::unique_ptr<Variant> variant;
  std::string description;
  bool is_optional = false;

  std::mutex building;
  bool lacked_memory = false;  // Why the last attempt to build it failed.
  Owned<VkPipeline> handle;
  std::atomic<bool> is_ready;
  // These are set before it is ready. See CompiledKernel.
  bool has_doubles = false;
  bool is_portable = false;
};

class Pipelines {
 public:
  Pipelines(const Context& context, CacheStatistics& statistics);

  // Returns at once. On first use the kernel is built in the background.
  Pipeline& request(const Variant& variant);
  // The same for a kernel that its caller can do without, and whether it is ready. Only so many of
  // these are built, after the others, and a failure is not reported.
  bool has_optional(const Variant& variant, bool waits);
  // Makes a requested kernel ready, building it here if no other thread has. Raises if that fails.
  void finish(Pipeline& pipeline);
  // After `finish` has raised: whether another attempt may succeed.
  static bool is_worth_retrying(Pipeline& pipeline);
  [[nodiscard]] size_t thread_count() const { return workers_.most_threads(); }

  [[nodiscard]] VkPipelineLayout layout() const { return layout_.get(); }
  // How many the process has asked for.
  size_t count();
  // Starts that count, and the record of which kernel follows which, anew.
  void forget_requests();
  // Waits until the background has nothing left to build.
  void finish_all() { workers_.wait(); }
  // Ends the background's work at exit.
  void close();

 private:
  struct Hash {
    size_t operator()(const Variant& variant) const { return variant.hash(); }
  };

  Pipeline& request_first(const Variant& variant, bool is_optional);
  // Needs the lock.
  Pipeline& entry_for(const std::string& digest);
  void preload(Pipeline& pipeline);
  // These need the pipeline's lock. False if the cache has nothing that the driver accepts.
  bool load(Pipeline& pipeline);
  void compile(Pipeline& pipeline);
  [[nodiscard]] CompiledKernel translate(const Pipeline& pipeline, bool is_portable) const;
  // Updates `kernel.driver_data` when that is empty.
  void create(Pipeline& pipeline, CompiledKernel& kernel) const;

  const Context& context_;
  CacheStatistics& statistics_;
  Owned<VkPipelineLayout> layout_;
  std::mutex mutex_;
  std::unordered_map<Variant, Pipeline*, Hash> by_variant_;
  // Variants that differ only in the addresses of their strings share a pipeline.
  std::unordered_map<std::string, Pipeline> by_digest_;
  size_t used_ = 0;
  size_t optional_ = 0;
  Lookahead lookahead_;
  Workers workers_;
};

}  // namespace hekla::gpu
