#include "gpu/vulkan/pipelines.h"

#include <algorithm>

#include "gpu/compiler/float64/lowering.h"
#include "gpu/compiler/glslang.h"
#include "gpu/compiler/sources.h"
#include "gpu/compiler/spirv_passes.h"
#include "gpu/support/planning.h"
#include "gpu/support/settings.h"
#include "gpu/vulkan/emulation.h"

namespace hekla::gpu {
namespace {

// Part of every digest. Change it with the layout of a cached kernel, or with the passes below.
constexpr const char* kCacheFormat = "5";

// One core is left to the program.
size_t background_threads() {
  constexpr unsigned kMost = 8;
  if (settings().disabled.background) return 0;
  return std::clamp(std::thread::hardware_concurrency(), 2U, kMost + 1) - 1;
}

}  // namespace

Pipelines::Pipelines(const Context& context, CacheStatistics& statistics)
    : context_(context), statistics_(statistics), workers_(background_threads()) {
  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                  context.adapter.push_constant_bytes};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .pushConstantRangeCount = 1,
                                        .pPushConstantRanges = &range};
  layout_ = context.create<VkPipelineLayout>(context.vkCreatePipelineLayout, info,
                                             context.vkDestroyPipelineLayout, "create a layout");
}

Pipeline& Pipelines::request(const Variant& variant) {
  std::unique_lock lock(mutex_);
  if (const auto found = by_variant_.find(variant); found != by_variant_.end()) {
    return *found->second;
  }
  lock.unlock();
  return request_first(variant, false);
}

bool Pipelines::has_optional(const Variant& variant, bool waits) {
  constexpr size_t kMostOptional = 2048;
  std::unique_lock lock(mutex_);
  const auto found = by_variant_.find(variant);
  Pipeline* pipeline = found != by_variant_.end() ? found->second : nullptr;
  if (pipeline == nullptr && optional_ == kMostOptional) return false;
  const bool is_new = pipeline == nullptr;
  optional_ += is_new ? 1 : 0;
  lock.unlock();
  if (is_new) pipeline = &request_first(variant, true);
  if (waits || (is_new && thread_count() == 0)) {
    try {
      finish(*pipeline);
    } catch (const std::exception&) {
      context_.refuse_if_lost();
    }
  }
  return pipeline->is_ready;
}

Pipeline& Pipelines::request_first(const Variant& variant, bool is_optional) {
  const std::string digest =
      digest_of(join(kCacheFormat, context_.adapter.cache_identity, compiler_version(),
                     variant.device->regroups_arithmetic, assemble_source(variant, false)));
  const std::vector<std::string> successors =
      is_optional ? std::vector<std::string>() : lookahead_.note(digest);
  const std::scoped_lock lock(mutex_);
  Pipeline& pipeline = entry_for(digest);
  if (!pipeline.variant) {
    pipeline.variant = std::make_unique<Variant>(variant);
    pipeline.description = variant.describe();
    pipeline.is_optional = is_optional;
    ++used_;
    if (!pipeline.is_ready) workers_.post([this, &pipeline] { finish(pipeline); }, !is_optional);
  }
  by_variant_.emplace(variant, &pipeline);
  for (const std::string& successor : successors) {
    if (by_digest_.contains(successor)) continue;
    workers_.post([this, &next = entry_for(successor)] { preload(next); }, false);
  }
  return pipeline;
}

Pipeline& Pipelines::entry_for(const std::string& digest) {
  const auto [entry, is_new] = by_digest_.try_emplace(digest);
  if (is_new) entry->second.digest = digest;
  return entry->second;
}

void Pipelines::finish(Pipeline& pipeline) {
  if (pipeline.is_ready) return;
  const std::scoped_lock lock(pipeline.building);
  if (pipeline.is_ready) return;
  pipeline.lacked_memory = false;
  if (load(pipeline)) {
    ++statistics_.loaded_kernels;
  } else {
    compile(pipeline);
    ++statistics_.compiled_kernels;
  }
  pipeline.is_ready = true;
}

bool Pipelines::is_worth_retrying(Pipeline& pipeline) {
  const std::scoped_lock lock(pipeline.building);
  return pipeline.lacked_memory || pipeline.is_ready;
}

void Pipelines::preload(Pipeline& pipeline) {
  if (!lookahead_.expects(pipeline.digest)) return;
  const std::scoped_lock lock(pipeline.building);
  if (pipeline.is_ready || !load(pipeline)) return;
  pipeline.is_ready = true;
  ++statistics_.preloaded_kernels;
}

bool Pipelines::load(Pipeline& pipeline) {
  std::optional<CompiledKernel> cached = load_cached_kernel(pipeline.digest);
  if (!cached) return false;
  try {
    create(pipeline, *cached);
  } catch (const std::exception&) {
    if (pipeline.lacked_memory) throw;
    return false;
  }
  return true;
}

CompiledKernel Pipelines::translate(const Pipeline& pipeline, bool is_portable) const {
  const Capabilities& device = *pipeline.variant->device;
  const std::string& title = pipeline.description;
  std::vector<uint32_t> words =
      compile_glsl(assemble_source(*pipeline.variant, is_portable), title);
  spirv::Module module(words);
  const bool has_doubles = computes_with_doubles(module);
  if (device.ignores_unrolling && !is_portable) {
    // The optimiser would regroup too.
    mark_arithmetic(module);
    words = module.words();
    unroll_loops(words, title);
  }
  if (!device.float64) lower_float64(words, title);

  module = spirv::Module(words);
  if (!context_.adapter.has_wide_shuffles) narrow_shuffles(module);
  if (is_portable) keep_loops_rolled(module);
  device.regroups_arithmetic ? mark_arithmetic(module) : unmark_arithmetic(module);
  add_float_modes(module, context_.adapter.float_modes);
  add_title(module, title);
  words = module.words();
  enforce_rules(settings().emulation, device, words, title);
  return {
      std::move(words), {}, static_cast<uint32_t>(device.subgroup_size), has_doubles, is_portable};
}

void Pipelines::compile(Pipeline& pipeline) {
  CompiledKernel kernel = translate(pipeline, false);
  try {
    create(pipeline, kernel);
  } catch (const std::exception&) {
    context_.refuse_if_lost();
    if (pipeline.lacked_memory || pipeline.is_optional) throw;
    // The launch has been planned, and its operator may have returned. So this variant keeps its
    // parameters and its grid, and asks less of the driver.
    if (spirv::Module(kernel.spirv).has(spirv::kMatrices)) avoid_matrix_units();
    kernel = translate(pipeline, true);
    create(pipeline, kernel);
    return;
  }
  store_cached_kernel(pipeline.digest, kernel);
}

void Pipelines::forget_requests() {
  lookahead_.reset();
  const std::scoped_lock lock(mutex_);
  used_ = 0;
}

size_t Pipelines::count() {
  const std::scoped_lock lock(mutex_);
  return used_;
}

void Pipelines::close() {
  workers_.close();
  lookahead_.flush();
}

void Pipelines::create(Pipeline& pipeline, CompiledKernel& kernel) const {
  const Context& vk = context_;
  const auto watched = [&](auto function) {
    return [&pipeline, function](auto... arguments) {
      const VkResult result = function(arguments...);
      pipeline.lacked_memory = is_out_of_memory(result);
      return result;
    };
  };
  const auto module = vk.create<VkShaderModule>(
      watched(vk.vkCreateShaderModule),
      VkShaderModuleCreateInfo{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                               .codeSize = kernel.spirv.size() * sizeof(uint32_t),
                               .pCode = kernel.spirv.data()},
      vk.vkDestroyShaderModule, "load a kernel");
  const auto cache = vk.create<VkPipelineCache>(
      watched(vk.vkCreatePipelineCache),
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
      .requiredSubgroupSize = kernel.subgroup_size};
  if (vk.adapter.pins_subgroup_size) {
    info.stage.pNext = &subgroup;
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  VkPipeline created = VK_NULL_HANDLE;
  vk.check(
      watched(vk.vkCreateComputePipelines)(vk.handle, cache.get(), 1, &info, nullptr, &created),
      "compile a kernel");
  pipeline.handle = {vk.handle, created, vk.vkDestroyPipeline};
  pipeline.has_doubles = kernel.has_doubles;
  pipeline.is_portable = kernel.is_portable;

  size_t bytes = 0;
  if (kernel.driver_data.empty() &&
      vk.vkGetPipelineCacheData(vk.handle, cache.get(), &bytes, nullptr) == VK_SUCCESS) {
    kernel.driver_data.resize(bytes);
    const VkResult result =
        vk.vkGetPipelineCacheData(vk.handle, cache.get(), &bytes, kernel.driver_data.data());
    kernel.driver_data.resize(result == VK_SUCCESS ? bytes : 0);
  }
}

}  // namespace hekla::gpu
