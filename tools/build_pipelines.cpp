// Builds a pipeline from each SPIR-V file named on standard input, and prints the driver's account
// of it. check_kernels.py runs this. It submits nothing, so the driver needs no card.
//
// Every answer, and the device's description before them, ends with the line "end".
#include <unistd.h>
#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#define EXTENSION_FUNCTION(name) \
  reinterpret_cast<PFN_##name>(vkGetInstanceProcAddr(instance_, #name))

#include "../src/gpu/vulkan/mixed_dots.h"

namespace {

// After this long a compiler is taken to hang, and the alarm ends the process.
constexpr unsigned kSecondsPerModule = 300;

void check(VkResult result, const std::string& action) {
  if (result >= VK_SUCCESS) return;
  throw std::runtime_error("the driver could not " + action + ": error " + std::to_string(result));
}

template <class Item, class List, class... Arguments>
std::vector<Item> list_of(const Item& blank, List list, Arguments... arguments) {
  uint32_t count = 0;
  check(list(arguments..., &count, nullptr), "count");
  std::vector<Item> items(count, blank);
  check(list(arguments..., &count, items.data()), "list");
  return items;
}

class Compiler {
 public:
  explicit Compiler(uint32_t subgroup_size) : subgroup_size_(subgroup_size) {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    .pApplicationInfo = &application};
    check(vkCreateInstance(&info, nullptr, &instance_), "start");
    const auto found = list_of(VkPhysicalDevice{}, vkEnumeratePhysicalDevices, instance_);
    if (found.empty()) throw std::runtime_error("the driver has no device");
    physical_ = found.front();
    open_device();
    make_layout();
  }

  void build(const std::string& path) const {
    std::vector<uint32_t> words(std::filesystem::file_size(path) / sizeof(uint32_t));
    const size_t bytes = words.size() * sizeof(uint32_t);
    std::ifstream(path, std::ios::binary)
        .read(reinterpret_cast<char*>(words.data()), static_cast<std::streamsize>(bytes));
    const VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = bytes,
                                        .pCode = words.data()};
    VkShaderModule module = VK_NULL_HANDLE;
    check(vkCreateShaderModule(device_, &code, nullptr, &module), "load it");

    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = subgroup_size_};
    const VkComputePipelineCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR |
                 VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .pNext = &subgroup,
                  .flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main"},
        .layout = layout_};
    VkPipeline pipeline = VK_NULL_HANDLE;
    const VkResult result =
        vkCreateComputePipelines(device_, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline);
    vkDestroyShaderModule(device_, module, nullptr);
    check(result, "compile it");
    print_executable({VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr, pipeline});
    vkDestroyPipeline(device_, pipeline, nullptr);
  }

 private:
  // With every feature that Hekla may use and the device has.
  void open_device() {
    const auto offered =
        list_of(VkExtensionProperties{}, vkEnumerateDeviceExtensionProperties, physical_, nullptr);
    VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    std::vector<const char*> extensions;
    const auto chain = [&](auto& features) {
      features.pNext = core.pNext;
      core.pNext = &features;
    };
    const auto enable = [&](std::string_view name, auto& features) {
      const auto is_named = [&](const auto& each) { return each.extensionName == name; };
      if (std::ranges::none_of(offered, is_named)) return;
      extensions.push_back(name.data());  // NOLINT(bugprone-suspicious-stringview-data-usage)
      chain(features);
    };
    VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
    VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
    chain(v11);
    chain(v12);
    chain(v13);
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR executables{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR};
    enable("VK_KHR_pipeline_executable_properties", executables);
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomics{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
    enable("VK_EXT_shader_atomic_float", atomics);
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
    enable("VK_KHR_cooperative_matrix", matrices);
    VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR};
    enable("VK_KHR_shader_bfloat16", bfloat16);
    hekla::gpu::MixedDotFeatures dots;
    enable(hekla::gpu::kMixedDots, dots);
    vkGetPhysicalDeviceFeatures2(physical_, &core);
    if (executables.pipelineExecutableInfo == VK_FALSE) {
      throw std::runtime_error("the driver does not describe its pipelines");
    }

    // By the names of SPIR-V's capabilities.
    for (const auto& [is_there, name] :
         {std::pair{core.features.shaderFloat64, "Float64"},
          {v12.shaderBufferInt64Atomics, "Int64Atomics"},
          {atomics.shaderBufferFloat32AtomicAdd, "AtomicFloat32AddEXT"},
          {atomics.shaderBufferFloat64AtomicAdd, "AtomicFloat64AddEXT"},
          {dots.float16_into_float32, "DotProductFloat16AccFloat32VALVE"},
          {bfloat16.shaderBFloat16Type, "BFloat16TypeKHR"}}) {
      if (is_there == VK_TRUE) std::cout << "capability " << name << '\n';
    }
    if (matrices.cooperativeMatrix == VK_TRUE) print_matrices();

    // Bounds checks would take registers, and Hekla asks for none.
    core.features.robustBufferAccess = v13.robustImageAccess = VK_FALSE;
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                        .queueCount = 1,
                                        .pQueuePriorities = &priority};
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = &core,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue,
                                  .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                  .ppEnabledExtensionNames = extensions.data()};
    check(vkCreateDevice(physical_, &info, nullptr, &device_), "open the device");
  }

  void print_matrices() const {
    for (const auto& offer : list_of(
             VkCooperativeMatrixPropertiesKHR{VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR},
             EXTENSION_FUNCTION(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR), physical_)) {
      std::cout << "matrix " << offer.MSize << 'x' << offer.NSize << 'x' << offer.KSize << '\n';
    }
  }

  void make_layout() {
    VkPhysicalDeviceVulkan13Properties v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
    VkPhysicalDeviceProperties2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &v13};
    vkGetPhysicalDeviceProperties2(physical_, &core);
    if (subgroup_size_ < v13.minSubgroupSize || subgroup_size_ > v13.maxSubgroupSize) {
      throw std::runtime_error("its subgroups have " + std::to_string(v13.minSubgroupSize) +
                               " to " + std::to_string(v13.maxSubgroupSize) + " lanes");
    }
    const VkPhysicalDeviceLimits& limits = core.properties.limits;
    std::cout << "name " << core.properties.deviceName << '\n'
              << "shared_bytes " << limits.maxComputeSharedMemorySize << '\n';
    const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, limits.maxPushConstantsSize};
    const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .pushConstantRangeCount = 1,
                                          .pPushConstantRanges = &range};
    check(vkCreatePipelineLayout(device_, &info, nullptr, &layout_), "create a layout");
  }

  void print_executable(const VkPipelineExecutableInfoKHR& executable) const {
    for (const auto& statistic : list_of(
             VkPipelineExecutableStatisticKHR{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR},
             EXTENSION_FUNCTION(vkGetPipelineExecutableStatisticsKHR), device_, &executable)) {
      if (statistic.format != VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR) continue;
      std::cout << "statistic " << statistic.name << '=' << statistic.value.u64 << '\n';
    }

    const auto list = EXTENSION_FUNCTION(vkGetPipelineExecutableInternalRepresentationsKHR);
    auto forms = list_of(
        VkPipelineExecutableInternalRepresentationKHR{
            VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR},
        list, device_, &executable);
    if (forms.empty()) return;
    // Drivers list the forms in the order of compilation, so the last is the machine code.
    std::vector<char> code(forms.back().dataSize + 1);
    forms.back().pData = code.data();
    auto count = static_cast<uint32_t>(forms.size());
    check(list(device_, &executable, &count, forms.data()), "show the machine code");
    std::cout << "code\n" << code.data() << '\n';
  }

  uint32_t subgroup_size_;
  VkInstance instance_ = VK_NULL_HANDLE;
  VkPhysicalDevice physical_ = VK_NULL_HANDLE;
  VkDevice device_ = VK_NULL_HANDLE;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
};

}  // namespace

// Nothing is destroyed, since closing a device waits, and without a card a wait never ends.
int main(int count, char** arguments) try {
  if (count != 2) throw std::runtime_error("usage: build_pipelines SUBGROUP_SIZE < PATHS");
  alarm(kSecondsPerModule);
  const Compiler compiler(std::stoul(arguments[1]));
  for (std::string path; alarm(0), std::cout << "end\n" << std::flush, getline(std::cin, path);) {
    alarm(kSecondsPerModule);
    compiler.build(path);
  }
  _exit(0);
} catch (const std::exception& error) {
  std::cout << error.what() << '\n' << std::flush;
  _exit(1);
}
