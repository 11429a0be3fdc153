// A device's compiled kernels. Private to gpu/.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <unordered_map>

#include "gpu/context.h"
#include "gpu/disk_cache.h"
#include "gpu/lookahead.h"
#include "gpu/statistics.h"
#include "gpu/variant.h"

namespace hekla::gpu {

struct Pipeline {
  Owned<VkPipeline> handle;
  std::string description;
};

class Pipelines {
 public:
  Pipelines(const Context& context, CacheStatistics& statistics);

  // Compiles the variant on first use. The result lives as long as the device.
  const Pipeline& get(const Variant& variant);

  [[nodiscard]] VkPipelineLayout layout() const { return layout_.get(); }
  // How many the process has asked for.
  size_t count();
  // Ends the background's work at exit.
  void close() noexcept { lookahead_.close(); }

 private:
  struct Hash {
    size_t operator()(const Variant& variant) const { return variant.hash(); }
  };

  struct Entry {
    Pipeline pipeline;
    bool is_building = false;
  };

  const Pipeline& build(const Variant& variant);
  // Returns the digest's pipeline. If no thread has built it, `make` is called without the lock.
  template <class Make>
  Pipeline& obtain(const std::string& digest, Make make);
  // Null unless the cache has it.
  Owned<VkPipeline> load(const std::string& digest) const;
  void preload(const std::string& digest) noexcept;
  // Updates `kernel.driver_data` when that is empty.
  Owned<VkPipeline> create(CompiledKernel& kernel) const;

  const Context& context_;
  CacheStatistics& statistics_;
  Owned<VkPipelineLayout> layout_;
  std::mutex mutex_;
  std::condition_variable has_built_;
  std::unordered_map<Variant, const Pipeline*, Hash> by_variant_;
  // Variants that differ only in the addresses of their strings share a pipeline.
  std::unordered_map<std::string, Entry> by_digest_;
  size_t used_ = 0;
  Lookahead lookahead_;
};

}  // namespace hekla::gpu
