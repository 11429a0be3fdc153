#include "gpu/pipelines.h"

#include <algorithm>

#include "gpu/compiler.h"
#include "gpu/settings.h"
#include "gpu/sources.h"

namespace hekla::gpu {
namespace {

// One core is left to the program.
int background_threads() {
  constexpr int kMost = 4;
  if (settings().disabled.preloading) return 0;
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) - 1, 1, kMost);
}

}  // namespace

Pipelines::Pipelines(const Context& context, CacheStatistics& statistics)
    : context_(context),
      statistics_(statistics),
      lookahead_(background_threads(), [this](const std::string& digest) { preload(digest); }) {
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
  // Other threads go on launching meanwhile.
  lock.unlock();
  const Pipeline& pipeline = build(variant);
  lock.lock();
  by_variant_.emplace(variant, &pipeline);
  return pipeline;
}

size_t Pipelines::count() {
  const std::scoped_lock lock(mutex_);
  return used_;
}

template <class Make>
Pipeline& Pipelines::obtain(const std::string& digest, Make make) {
  std::unique_lock lock(mutex_);
  Entry& entry = by_digest_[digest];
  has_built_.wait(lock, [&] { return !entry.is_building; });
  if (entry.pipeline.handle.get() != VK_NULL_HANDLE) return entry.pipeline;
  entry.is_building = true;
  lock.unlock();
  std::exception_ptr failure;
  try {
    entry.pipeline.handle = make();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  entry.is_building = false;
  has_built_.notify_all();
  if (failure) std::rethrow_exception(failure);
  return entry.pipeline;
}

const Pipeline& Pipelines::build(const Variant& variant) {
  const std::string source = assemble_source(variant, context_.adapter.capabilities);
  const std::string digest =
      digest_of(context_.adapter.cache_identity + compiler_version() + source);
  lookahead_.note(digest);
  Pipeline& pipeline = obtain(digest, [&] {
    Owned<VkPipeline> handle = load(digest);
    if (handle.get() != VK_NULL_HANDLE) {
      ++statistics_.loaded_kernels;
      return handle;
    }
    CompiledKernel kernel{.spirv = compile_glsl(source, variant.describe())};
    add_float_modes(kernel.spirv, context_.adapter.float_modes);
    handle = create(kernel);
    store_cached_kernel(digest, kernel);
    ++statistics_.compiled_kernels;
    return handle;
  });
  const std::scoped_lock lock(mutex_);
  if (pipeline.description.empty()) {
    pipeline.description = variant.describe();
    ++used_;
  }
  return pipeline;
}

Owned<VkPipeline> Pipelines::load(const std::string& digest) const {
  std::optional<CompiledKernel> cached = load_cached_kernel(digest);
  return cached ? create(*cached) : Owned<VkPipeline>();
}

void Pipelines::preload(const std::string& digest) noexcept {
  try {
    obtain(digest, [&] {
      Owned<VkPipeline> handle = load(digest);
      if (handle.get() != VK_NULL_HANDLE) ++statistics_.preloaded_kernels;
      return handle;
    });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a launch would raise it again.
  }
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
