#include "gpu/adapter.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "gpu/compiler.h"
#include "gpu/error.h"
#include "gpu/float64/lowering.h"
#include "gpu/platform.h"
#include "gpu/settings.h"

namespace hekla::gpu {
namespace {

constexpr const char* kSubgroupControl = "VK_EXT_subgroup_size_control";
constexpr const char* kAtomicFloat = "VK_EXT_shader_atomic_float";
constexpr const char* kCooperativeMatrix = "VK_KHR_cooperative_matrix";
constexpr const char* kBfloat16 = "VK_KHR_shader_bfloat16";
constexpr const char* kMemoryBudget = "VK_EXT_memory_budget";
constexpr const char* kPortability = "VK_KHR_portability_subset";

constexpr uint32_t kPushConstantBytes = 256;
constexpr int kPortableSharedMemory = 32 * 1024;
constexpr uint32_t kPortableGroups = 65535;

template <class Head, class Link>
void chain(Head& head, Link& link) {
  link.pNext = head.pNext;
  head.pNext = &link;
}

DeviceKind kind_of(VkPhysicalDeviceType type) {
  switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
      return DeviceKind::Discrete;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
      return DeviceKind::Integrated;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
      return DeviceKind::Software;
    default:
      return DeviceKind::Other;
  }
}

// What a device may take of memory that it shares with the system. Going further would make the
// system swap or kill the process, where a program can handle an exception.
uint64_t share_of_system_memory() {
  constexpr uint64_t kLeastRoom = uint64_t{2} << 30;
  const uint64_t total = physical_memory();
  if (total == 0) return UINT64_MAX;
  return total - std::min(std::max(total / 4, kLeastRoom), total / 2);
}

// Known driver faults, each with its reason.
void apply_driver_faults(const VkPhysicalDeviceVulkan12Properties& driver, Capabilities& device,
                         std::string& missing) {
  // NVIDIA's driver reports a cap of 4 GiB on one allocation, and grants any size that fits.
  if (driver.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY) device.largest_allocation = INT64_MAX;
  // Vulkan lets `fma` round twice. Only this driver is known not to.
  device.fused_multiply_add = driver.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
  // MoltenVK's translator, SPIRV-Cross, refuses to compute with the elements of a matrix.
  if (driver.driverID == VK_DRIVER_ID_MOLTENVK) device.matrix_elements = false;
  if (driver.driverID != VK_DRIVER_ID_MESA_LLVMPIPE) return;
  // lavapipe 22 has a loop limit and 26 has none. For those between, kernels check at run time.
  const char* version = std::strpbrk(driver.driverInfo, "0123456789");
  device.truncates_loops = version == nullptr || std::strtol(version, nullptr, 10) < 26;
  // It reports any width that it is asked for, and runs at most 16 lanes.
  if (device.subgroup_size > 16) {
    missing += "subgroups as wide as it reports (lower LP_NATIVE_VECTOR_WIDTH to 512), ";
  }
}

}  // namespace

struct Adapter::Features {
  VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroup{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
#ifdef VK_KHR_cooperative_matrix
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
#endif
#ifdef VK_KHR_shader_bfloat16
  VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR};
#endif
  bool has_matrix = false;
  bool has_bfloat16_matrix = false;
};

Adapter::Adapter(const Instance& instance, VkPhysicalDevice handle)
    : instance(&instance), handle(handle) {
  VkPhysicalDeviceProperties properties;
  instance.vkGetPhysicalDeviceProperties(handle, &properties);
  capabilities.name = properties.deviceName;
  capabilities.kind = kind_of(properties.deviceType);
  capabilities.vulkan_version = join(VK_API_VERSION_MAJOR(properties.apiVersion), ".",
                                     VK_API_VERSION_MINOR(properties.apiVersion));
  if (properties.apiVersion < VK_API_VERSION_1_2) {
    missing = "Vulkan 1.2";
    return;
  }
  for (const auto& extension : enumerate<VkExtensionProperties>([&](auto... list) {
         return instance.vkEnumerateDeviceExtensionProperties(handle, nullptr, list...);
       })) {
    extensions_.emplace_back(extension.extensionName);
  }
  read_properties();
  read_features();
  read_memory();
  read_queues();
  apply_settings();
}

bool Adapter::has(const char* extension) const {
  return std::ranges::find(extensions_, extension) != extensions_.end();
}

void Adapter::query_features(Features& features) const {
  chain(features.core, features.v11);
  chain(features.core, features.v12);
  if (has(kSubgroupControl)) chain(features.core, features.subgroup);
  if (has(kAtomicFloat)) chain(features.core, features.atomic);
#ifdef VK_KHR_cooperative_matrix
  if (has(kCooperativeMatrix)) chain(features.core, features.matrix);
#endif
#ifdef VK_KHR_shader_bfloat16
  if (has(kBfloat16)) chain(features.core, features.bfloat16);
#endif
  instance->vkGetPhysicalDeviceFeatures2(handle, &features.core);

  // Robust access costs speed and does not apply to addresses.
  features.core.features.robustBufferAccess = VK_FALSE;
  features.v12.bufferDeviceAddressCaptureReplay = VK_FALSE;
#ifdef VK_KHR_cooperative_matrix
  features.matrix.cooperativeMatrixRobustBufferAccess = VK_FALSE;
  features.has_matrix = features.matrix.cooperativeMatrix && features.v12.vulkanMemoryModel &&
                        features.v12.shaderFloat16;
#endif
#ifdef VK_KHR_shader_bfloat16
  features.has_bfloat16_matrix = features.bfloat16.shaderBFloat16CooperativeMatrix != VK_FALSE;
#endif
}

void Adapter::read_properties() {
  VkPhysicalDeviceProperties2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceSubgroupSizeControlProperties subgroup{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV multiprocessors{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD compute_units{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
  chain(core, v11);
  chain(core, v12);
  if (has(kSubgroupControl)) chain(core, subgroup);
  if (has("VK_NV_shader_sm_builtins")) chain(core, multiprocessors);
  if (has("VK_AMD_shader_core_properties2")) chain(core, compute_units);
  instance->vkGetPhysicalDeviceProperties2(handle, &core);

  const VkPhysicalDeviceLimits& limits = core.properties.limits;
  Capabilities& device = capabilities;
  device.driver = join(v12.driverName, " ", v12.driverInfo);
  device.largest_allocation = v11.maxMemoryAllocationSize;
  device.subgroup_size = static_cast<int>(v11.subgroupSize);
  device.shared_memory = static_cast<int>(limits.maxComputeSharedMemorySize);
  device.max_workgroup_size = static_cast<int>(limits.maxComputeWorkGroupInvocations);
  device.max_groups = limits.maxComputeWorkGroupCount[0];
  device.timestamp_nanoseconds = limits.timestampPeriod;
  device.core_count = static_cast<int>(
      std::max(multiprocessors.shaderSMCount, compute_units.activeComputeUnitCount));
  if (device.core_count == 0) {
    const auto threads = static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
    device.core_count = device.is_software() ? threads : 32;
  }
  const bool independent =
      v12.denormBehaviorIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL;
  device.float32_subnormals = independent && v12.shaderDenormPreserveFloat32;
  for (const auto& [is_offered, mode] : std::initializer_list<std::pair<VkBool32, FloatMode>>{
           {v12.shaderSignedZeroInfNanPreserveFloat16, {FloatMode::kKeepSpecials, 16}},
           {v12.shaderSignedZeroInfNanPreserveFloat32, {FloatMode::kKeepSpecials, 32}},
           {v12.shaderSignedZeroInfNanPreserveFloat64, {FloatMode::kKeepSpecials, 64}},
           {independent && v12.shaderDenormPreserveFloat16, {FloatMode::kKeepSubnormals, 16}},
           {device.float32_subnormals, {FloatMode::kKeepSubnormals, 32}},
           {independent && v12.shaderDenormPreserveFloat64, {FloatMode::kKeepSubnormals, 64}},
           {v12.shaderRoundingModeRTEFloat16, {FloatMode::kRoundToEven, 16}},
           {v12.shaderRoundingModeRTEFloat32, {FloatMode::kRoundToEven, 32}},
           {v12.shaderRoundingModeRTEFloat64, {FloatMode::kRoundToEven, 64}}}) {
    if (is_offered != VK_FALSE) float_modes.push_back(mode);
  }
  // Pinning caps a workgroup's subgroups. Where that leaves too few threads, a driver that has only
  // one size can do without it.
  const int64_t pinned_threads = int64_t{v11.subgroupSize} * subgroup.maxComputeWorkgroupSubgroups;
  pins_subgroup_size = (subgroup.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
                       (pinned_threads >= kDefaultWorkgroupSize ||
                        subgroup.minSubgroupSize != subgroup.maxSubgroupSize);
  if (pins_subgroup_size && pinned_threads < device.max_workgroup_size) {
    device.max_workgroup_size = static_cast<int>(pinned_threads);
  }
  apply_driver_faults(v12, device, missing);

  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const uint8_t byte : v11.deviceUUID) uuid += join(kDigits[byte / 16], kDigits[byte % 16]);
  cache_identity = join(device.name, device.driver, core.properties.driverVersion);
  for (const uint8_t byte : core.properties.pipelineCacheUUID) cache_identity += join(int{byte});

  constexpr VkSubgroupFeatureFlags kOperations =
      VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT |
      VK_SUBGROUP_FEATURE_ARITHMETIC_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT |
      VK_SUBGROUP_FEATURE_SHUFFLE_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT;
  if ((v11.subgroupSupportedOperations & kOperations) != kOperations) {
    missing += "subgroup operations, ";
  }
  push_constant_bytes = std::min(limits.maxPushConstantsSize, kPushConstantBytes);
  if (device.shared_memory < kPortableSharedMemory) missing += "32 KiB of shared memory, ";
  if (device.max_workgroup_size < kDefaultWorkgroupSize) missing += "workgroups of 256 threads, ";
}

void Adapter::read_features() {
  Features features;
  query_features(features);
  const VkPhysicalDeviceFeatures& core = features.core.features;
  for (const auto& [present, name] :
       {std::pair{features.v12.bufferDeviceAddress, "buffer device addresses"},
        {features.v12.timelineSemaphore, "timeline semaphores"},
        {features.v12.scalarBlockLayout, "scalar block layout"},
        {features.v12.shaderSubgroupExtendedTypes, "subgroup extended types"},
        {features.v12.shaderInt8, "8-bit integers"},
        {core.shaderInt16, "16-bit integers"},
        {core.shaderInt64, "64-bit integers"},
        {features.v12.storageBuffer8BitAccess, "8-bit storage"},
        {features.v11.storageBuffer16BitAccess, "16-bit storage"}}) {
    if (present == VK_FALSE) missing += join(name, ", ");
  }
  if (!missing.empty()) missing.resize(missing.size() - 2);

  capabilities.float64 = core.shaderFloat64 != VK_FALSE;
  capabilities.float16 = features.v12.shaderFloat16 != VK_FALSE;
  capabilities.int64_atomics = features.v12.shaderBufferInt64Atomics != VK_FALSE;
  capabilities.float32_atomic_add = features.atomic.shaderBufferFloat32AtomicAdd != VK_FALSE;
  pins_subgroup_size = pins_subgroup_size && features.subgroup.subgroupSizeControl &&
                       features.subgroup.computeFullSubgroups;
  if (features.has_matrix && compiler_has_matrices()) {
    read_matrix_shapes(features.has_bfloat16_matrix && compiler_has_bfloat16());
  }
}

void Adapter::read_matrix_shapes([[maybe_unused]] bool has_bfloat16) {
#ifdef VK_KHR_cooperative_matrix
  const auto list = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
      instance->vkGetInstanceProcAddr(instance->handle,
                                      "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  if (list == nullptr) return;
  for (const auto& offer : enumerate<VkCooperativeMatrixPropertiesKHR>(
           [&](auto... items) { return list(handle, items...); },
           {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR})) {
    if (offer.scope != VK_SCOPE_SUBGROUP_KHR || offer.AType != offer.BType ||
        offer.CType != VK_COMPONENT_TYPE_FLOAT32_KHR || offer.ResultType != offer.CType ||
        std::max({offer.MSize, offer.NSize, offer.KSize}) > 16 ||
        std::min({offer.MSize, offer.NSize, offer.KSize}) < 8) {
      continue;
    }
    MatrixShape* best = nullptr;
    if (offer.AType == VK_COMPONENT_TYPE_FLOAT16_KHR) best = &capabilities.float16_matrix;
#ifdef VK_KHR_shader_bfloat16
    if (has_bfloat16 && offer.AType == VK_COMPONENT_TYPE_BFLOAT16_KHR) {
      best = &capabilities.bfloat16_matrix;
    }
#endif
    const MatrixShape shape{static_cast<int>(offer.MSize), static_cast<int>(offer.NSize),
                            static_cast<int>(offer.KSize)};
    if (best != nullptr &&
        shape.rows * shape.columns * shape.depth > best->rows * best->columns * best->depth) {
      *best = shape;
    }
  }
#endif
}

void Adapter::read_memory() {
  VkPhysicalDeviceMemoryProperties2 properties{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
  instance->vkGetPhysicalDeviceMemoryProperties2(handle, &properties);
  memory = properties.memoryProperties;
  for (uint32_t index = 0; index < memory.memoryHeapCount; ++index) {
    const VkMemoryHeap& heap = memory.memoryHeaps[index];
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0 &&
        heap.size > capabilities.total_memory) {
      capabilities.total_memory = heap.size;
      device_heap = index;
    }
  }
  capabilities.largest_allocation =
      std::min(capabilities.largest_allocation, capabilities.total_memory);

  // An integrated GPU without such a type has a heap that is set aside, or is slow to read.
  if (capabilities.kind != DeviceKind::Integrated && !capabilities.is_software()) return;
  for (uint32_t index = 0; index < memory.memoryTypeCount; ++index) {
    const VkMemoryType& type = memory.memoryTypes[index];
    if (type.heapIndex == device_heap && (type.propertyFlags & kUnified) == kUnified) {
      has_unified_memory = true;
    }
  }
}

void Adapter::read_queues() {
  const auto families = enumerate<VkQueueFamilyProperties>(
      [&](auto... list) { instance->vkGetPhysicalDeviceQueueFamilyProperties(handle, list...); });
  // A family without graphics keeps the desktop responsive.
  int best = 0;
  for (uint32_t index = 0; index < families.size(); ++index) {
    const VkQueueFlags flags = families[index].queueFlags;
    if ((flags & VK_QUEUE_COMPUTE_BIT) == 0) continue;
    const int merit = (flags & VK_QUEUE_GRAPHICS_BIT) == 0 ? 2 : 1;
    if (merit > best) {
      best = merit;
      queue_family = index;
    }
  }
  if (best == 0) {
    missing += missing.empty() ? "a compute queue" : ", a compute queue";
  } else if (families[queue_family].timestampValidBits == 0) {
    capabilities.timestamp_nanoseconds = 0;
  }
}

void Adapter::apply_settings() {
  const Settings& chosen = settings();
  Capabilities& device = capabilities;
  if (chosen.memory_limit) {
    device.total_memory = std::min(device.total_memory, *chosen.memory_limit);
  } else if (has_unified_memory) {
    device.total_memory = std::min(device.total_memory, share_of_system_memory());
  }
  // A software driver stands in for a discrete GPU in tests, unless it emulates Apple's.
  if (chosen.disabled.unified_memory || (device.is_software() && !chosen.emulate_apple)) {
    has_unified_memory = false;
  }
  if (chosen.disabled.float64 || chosen.emulate_apple) device.float64 = false;
  if (!device.float64) {
    std::erase_if(float_modes, [](const FloatMode& mode) { return mode.bits == 64; });
    cache_identity += float64_lowering_version();
  }
  if (chosen.disabled.float16) device.float16 = false;
  if (chosen.disabled.float_atomics) device.float32_atomic_add = false;
  if (chosen.disabled.fma || chosen.emulate_apple) device.fused_multiply_add = false;
  if (chosen.disabled.matrix_elements) device.matrix_elements = false;
  // A software driver's matrices are far slower than its plain arithmetic. lavapipe also loads a
  // row for each lane, and so overruns its 8x8 matrices with more than eight.
  if (chosen.disabled.matrix || chosen.emulate_apple || !device.float16 ||
      (device.is_software() && (!chosen.software_matrix || device.subgroup_size > 8))) {
    device.float16_matrix = device.bfloat16_matrix = {};
  }
  if (chosen.emulate_apple) {
    device.int64_atomics = false;
    device.shared_memory = kPortableSharedMemory;
    device.max_groups = std::min(device.max_groups, kPortableGroups);
  }
  if (chosen.disabled.long_dispatches) device.max_groups = 3;
}

VkDevice Adapter::open() const {
  Features features;
  query_features(features);
  // Ask only for what kernels use: other features bring requirements of their own.
  features.core.features = {.shaderFloat64 = capabilities.float64 ? VK_TRUE : VK_FALSE,
                            .shaderInt64 = VK_TRUE,
                            .shaderInt16 = VK_TRUE};
  features.v11 = {.sType = features.v11.sType,
                  .pNext = features.v11.pNext,
                  .storageBuffer16BitAccess = VK_TRUE};
  const VkPhysicalDeviceVulkan12Features offered = features.v12;
  features.v12 = {.sType = offered.sType,
                  .pNext = offered.pNext,
                  .storageBuffer8BitAccess = VK_TRUE,
                  .shaderBufferInt64Atomics = offered.shaderBufferInt64Atomics,
                  .shaderFloat16 = offered.shaderFloat16,
                  .shaderInt8 = VK_TRUE,
                  .scalarBlockLayout = VK_TRUE,
                  .shaderSubgroupExtendedTypes = VK_TRUE,
                  .timelineSemaphore = VK_TRUE,
                  .bufferDeviceAddress = VK_TRUE,
                  .vulkanMemoryModel = offered.vulkanMemoryModel,
                  .vulkanMemoryModelDeviceScope = offered.vulkanMemoryModelDeviceScope};

  std::vector<const char*> names;
  for (const char* name : {kSubgroupControl, kAtomicFloat, kMemoryBudget, kPortability}) {
    if (has(name)) names.push_back(name);
  }
  if (features.has_matrix) names.push_back(kCooperativeMatrix);
#ifdef VK_KHR_shader_bfloat16
  if (has(kBfloat16)) names.push_back(kBfloat16);
#endif
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features.core,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(names.size()),
                                .ppEnabledExtensionNames = names.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(instance->vkCreateDevice(handle, &info, nullptr, &device), "open the device");
  return device;
}

uint64_t Adapter::free_memory(uint64_t reserved) const {
  const auto remaining = [](uint64_t total, uint64_t used) {
    return total - std::min(total, used);
  };
  const uint64_t own = remaining(capabilities.total_memory, reserved);
  // A software driver's budget follows the whole machine's page cache.
  if (!has(kMemoryBudget) || capabilities.is_software()) return own;
  VkPhysicalDeviceMemoryBudgetPropertiesEXT budget{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  VkPhysicalDeviceMemoryProperties2 properties{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2, &budget};
  instance->vkGetPhysicalDeviceMemoryProperties2(handle, &properties);
  return std::min(own, remaining(budget.heapBudget[device_heap], budget.heapUsage[device_heap]));
}

}  // namespace hekla::gpu
