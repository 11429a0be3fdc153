// A device's compiled kernels. Private to gpu/.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "gpu/context.h"
#include "gpu/disk_cache.h"
#include "gpu/variant.h"

namespace hekla::gpu {

struct Pipeline {
  Owned<VkPipeline> handle;
  std::string description;
};

class Pipelines {
 public:
  explicit Pipelines(const Context& context);

  // Compiles the variant on first use. The result lives as long as the device.
  const Pipeline& get(const Variant& variant);

  [[nodiscard]] VkPipelineLayout layout() const { return layout_.get(); }
  size_t count();

 private:
  struct Hash {
    size_t operator()(const Variant& variant) const { return variant.hash(); }
  };

  const Pipeline& build(const Variant& variant);
  // Updates `kernel.driver_data` when that is empty.
  Owned<VkPipeline> create(CompiledKernel& kernel) const;

  const Context& context_;
  Owned<VkPipelineLayout> layout_;
  std::mutex mutex_;
  std::unordered_map<Variant, const Pipeline*, Hash> by_variant_;
  // Variants that differ only in the addresses of their strings share a pipeline.
  std::unordered_map<std::string, std::unique_ptr<Pipeline>> by_digest_;
};

}  // namespace hekla::gpu
