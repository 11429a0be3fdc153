#include "gpu/pipelines.h"

#include "gpu/compiler.h"
#include "gpu/sources.h"

namespace hekla::gpu {

Pipelines::Pipelines(const Context& context) : context_(context) {
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  context.adapter.push_constant_bytes};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .pushConstantRangeCount = 1,
                                        .pPushConstantRanges = &range};
  layout_ = context.create<VkPipelineLayout>(context.vkCreatePipelineLayout, info,
                                             context.vkDestroyPipelineLayout, "create a layout");
}

const Pipeline& Pipelines::get(const Variant& variant) {
  std::unique_lock lock(mutex_);
  if (const auto found = by_variant_.find(variant); found != by_variant_.end()) {
    return *found->second;
  }
  // Other threads go on launching meanwhile. At worst two of them compile the same kernel.
  lock.unlock();
  const Pipeline& pipeline = build(variant);
  lock.lock();
  by_variant_.emplace(variant, &pipeline);
  return pipeline;
}

size_t Pipelines::count() {
  const std::scoped_lock lock(mutex_);
  return by_digest_.size();
}

const Pipeline& Pipelines::build(const Variant& variant) {
  const std::string source = assemble_source(variant, context_.adapter.capabilities);
  const std::string digest =
      digest_of(context_.adapter.cache_identity + compiler_version() + source);
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = by_digest_.find(digest); found != by_digest_.end()) {
      return *found->second;
    }
  }
  auto pipeline = std::make_unique<Pipeline>(Pipeline{.description = variant.describe()});
  if (auto cached = load_cached_kernel(digest)) {
    pipeline->handle = create(*cached);
  } else {
    CompiledKernel kernel{.spirv = compile_glsl(source, pipeline->description)};
    add_float_modes(kernel.spirv, context_.adapter.float_modes);
    pipeline->handle = create(kernel);
    store_cached_kernel(digest, kernel);
  }
  const std::scoped_lock lock(mutex_);
  return *by_digest_.try_emplace(digest, std::move(pipeline)).first->second;
}

Owned<VkPipeline> Pipelines::create(CompiledKernel& kernel) const {
  const Context& vk = context_;
  const auto module = vk.create<VkShaderModule>(
      vk.vkCreateShaderModule,
      VkShaderModuleCreateInfo{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                               .codeSize = kernel.spirv.size() * sizeof(uint32_t),
                               .pCode = kernel.spirv.data()},
      vk.vkDestroyShaderModule, "load a kernel");
  const auto cache = vk.create<VkPipelineCache>(
      vk.vkCreatePipelineCache,
      VkPipelineCacheCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                .initialDataSize = kernel.driver_data.size(),
                                .pInitialData = kernel.driver_data.data()},
      vk.vkDestroyPipelineCache, "create a pipeline cache");

  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main"},
      .layout = layout_.get()};
  // Kernels are compiled for one SUBGROUP_SIZE, which some drivers would otherwise vary.
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = static_cast<uint32_t>(vk.adapter.capabilities.subgroup_size)};
  if (vk.adapter.pins_subgroup_size) {
    info.stage.pNext = &subgroup;
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  VkPipeline created = VK_NULL_HANDLE;
  check(vk.vkCreateComputePipelines(vk.handle, cache.get(), 1, &info, nullptr, &created),
        "compile a kernel");
  Owned<VkPipeline> pipeline(vk.handle, created, vk.vkDestroyPipeline);

  size_t bytes = 0;
  if (kernel.driver_data.empty() &&
      vk.vkGetPipelineCacheData(vk.handle, cache.get(), &bytes, nullptr) == VK_SUCCESS) {
    kernel.driver_data.resize(bytes);
    const VkResult result =
        vk.vkGetPipelineCacheData(vk.handle, cache.get(), &bytes, kernel.driver_data.data());
    kernel.driver_data.resize(result == VK_SUCCESS ? bytes : 0);
  }
  return pipeline;
}

}  // namespace hekla::gpu
