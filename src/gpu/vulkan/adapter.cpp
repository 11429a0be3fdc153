#include "gpu/vulkan/adapter.h"

#include <algorithm>
#include <set>
#include <thread>

#include "gpu/compiler/float64/lowering.h"
#include "gpu/compiler/glslang.h"
#include "gpu/support/error.h"
#include "gpu/support/platform.h"
#include "gpu/support/settings.h"
#include "gpu/vulkan/driver_faults.h"
#include "gpu/vulkan/emulation.h"
#include "gpu/vulkan/mixed_dots.h"

namespace hekla::gpu {
namespace {

constexpr const char* kSubgroupControl = "VK_EXT_subgroup_size_control";
constexpr const char* kAtomicFloat = "VK_EXT_shader_atomic_float";
constexpr const char* kCooperativeMatrix = "VK_KHR_cooperative_matrix";
constexpr const char* kBfloat16 = "VK_KHR_shader_bfloat16";
constexpr const char* kIntegerDot = "VK_KHR_shader_integer_dot_product";
constexpr const char* kMemoryBudget = "VK_EXT_memory_budget";
constexpr const char* kPortability = "VK_KHR_portability_subset";

constexpr uint32_t kPushConstantBytes = 256;
constexpr int kPortableSharedMemory = 32 * 1024;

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

}  // namespace

struct Adapter::Features {
  VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroup{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  VkPhysicalDeviceShaderIntegerDotProductFeatures integer_dot{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
  MixedDotFeatures mixed_dots;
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
  // A software driver's budget follows the whole machine's page cache.
  heaps =
      Heaps(instance, handle, capabilities.kind, has(kMemoryBudget) && !capabilities.is_software());
  capabilities.total_memory = heaps.total();
  const VkPhysicalDeviceVulkan12Properties driver = read_properties();
  read_features();
  read_float_modes(driver);
  apply_driver_faults(driver, *this);
  apply_settings();
  read_queues();
  if (!missing.empty()) missing.resize(missing.size() - 2);
}

bool Adapter::has(const char* extension) const {
  return std::ranges::find(extensions_, extension) != extensions_.end();
}

void Adapter::query_features(Features& features) const {
  chain(features.core, features.v11);
  chain(features.core, features.v12);
  if (has(kSubgroupControl)) chain(features.core, features.subgroup);
  if (has(kAtomicFloat)) chain(features.core, features.atomic);
  if (has(kIntegerDot)) chain(features.core, features.integer_dot);
  if (has(kMixedDots)) chain(features.core, features.mixed_dots);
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

VkPhysicalDeviceVulkan12Properties Adapter::read_properties() {
  VkPhysicalDeviceProperties2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceSubgroupSizeControlProperties subgroup{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV multiprocessors{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD compute_units{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
  VkPhysicalDeviceMaintenance4Properties buffers{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES};
  VkPhysicalDeviceShaderIntegerDotProductProperties dots{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES};
  if (has(kIntegerDot)) chain(core, dots);
  if (has("VK_KHR_maintenance4")) chain(core, buffers);
  chain(core, v11);
  chain(core, v12);
  if (has(kSubgroupControl)) chain(core, subgroup);
  if (has("VK_NV_shader_sm_builtins")) chain(core, multiprocessors);
  if (has("VK_AMD_shader_core_properties2")) chain(core, compute_units);
  instance->vkGetPhysicalDeviceProperties2(handle, &core);

  const VkPhysicalDeviceLimits& limits = core.properties.limits;
  Capabilities& device = capabilities;
  device.driver = join(v12.driverName, " ", v12.driverInfo);
  const uint64_t largest_buffer =
      buffers.maxBufferSize != 0 ? buffers.maxBufferSize : v11.maxMemoryAllocationSize;
  largest_piece = std::min(v11.maxMemoryAllocationSize, largest_buffer);
  device.largest_allocation =
      std::clamp(limits.sparseAddressSpaceSize, largest_piece, largest_buffer);
  device.subgroup_size = static_cast<int>(v11.subgroupSize);
  device.shared_memory = static_cast<int>(limits.maxComputeSharedMemorySize);
  most_threads_ = static_cast<int>(limits.maxComputeWorkGroupInvocations);
  device.max_groups = limits.maxComputeWorkGroupCount[0];
  device.timestamp_nanoseconds = limits.timestampPeriod;
  device.fused_multiply_add = true;  // Vulkan does not say, so it is on offer until it is checked.
  device.core_count = static_cast<int>(
      std::max(multiprocessors.shaderSMCount, compute_units.activeComputeUnitCount));
  // Vulkan does not say. The architectures that count their cores this way all have 256.
  if (device.core_count != 0) device.registers = 256;
  // A software driver has them only so that they are tested.
  device.integer_dots =
      dots.integerDotProduct4x8BitPackedSignedAccelerated != VK_FALSE || device.is_software();
  if (device.is_software()) {
    device.core_count = static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
  }
  // Pinning caps a workgroup's subgroups. Where that leaves too few threads, a driver that has only
  // one size can do without it.
  most_subgroups_ = subgroup.maxComputeWorkgroupSubgroups;
  smallest_subgroup = static_cast<int>(subgroup.minSubgroupSize);
  largest_subgroup = static_cast<int>(subgroup.maxSubgroupSize);
  pins_subgroup_size = (subgroup.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
                       (device.subgroup_size * most_subgroups_ >= kDefaultWorkgroupSize ||
                        smallest_subgroup != largest_subgroup);

  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const uint8_t byte : v11.deviceUUID) uuid += join(kDigits[byte / 16], kDigits[byte % 16]);
  cache_identity = join(device.name, device.driver, core.properties.driverVersion);
  for (const uint8_t byte : core.properties.pipelineCacheUUID) cache_identity += join(int{byte});

  constexpr VkSubgroupFeatureFlags kOperations =
      VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT |
      VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT |
      VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT;
  if ((v11.subgroupSupportedOperations & kOperations) != kOperations) {
    missing += "subgroup operations, ";
  }
  push_constant_bytes = std::min(limits.maxPushConstantsSize, kPushConstantBytes);
  if (device.shared_memory < kPortableSharedMemory) missing += "32 KiB of shared memory, ";
  device.subgroup_arithmetic =
      (v11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT) != 0;
  return v12;
}

void Adapter::read_float_modes(const VkPhysicalDeviceVulkan12Properties& offered) {
  // Widths that the driver ties together must be asked for together.
  const auto ask = [&](FloatMode::Kind kind, VkShaderFloatControlsIndependence independence,
                       bool half, bool single, bool wide) {
    if (independence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL) half = wide = half && wide;
    if (independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE)
      half = single = wide = half && single;
    for (const auto& [is_offered, bits] : {std::pair{half, 16U}, {single, 32U}, {wide, 64U}}) {
      if (is_offered) float_modes.push_back({kind, bits});
    }
  };
  ask(FloatMode::kKeepSpecials, VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL,
      offered.shaderSignedZeroInfNanPreserveFloat16, offered.shaderSignedZeroInfNanPreserveFloat32,
      offered.shaderSignedZeroInfNanPreserveFloat64);
  ask(FloatMode::kKeepSubnormals, offered.denormBehaviorIndependence,
      offered.shaderDenormPreserveFloat16, offered.shaderDenormPreserveFloat32,
      offered.shaderDenormPreserveFloat64 || !capabilities.float64);
  ask(FloatMode::kRoundToEven, offered.roundingModeIndependence,
      offered.shaderRoundingModeRTEFloat16, offered.shaderRoundingModeRTEFloat32,
      offered.shaderRoundingModeRTEFloat64 || !capabilities.float64);
}

Capabilities Adapter::with_subgroups_of(int size) const {
  Capabilities offer = capabilities;
  offer.subgroup_size = size;
  offer.max_workgroup_size =
      static_cast<int>(pins_subgroup_size ? std::min<int64_t>(most_threads_, size * most_subgroups_)
                                          : most_threads_);
  return offer;
}

std::vector<Capabilities> Adapter::offers() const {
  // The sizes that the kernels have been tuned and tested for.
  constexpr int kSmallest = 8;
  constexpr int kLargest = 64;
  std::vector<Capabilities> all;
  for (int size = 1; size <= std::max(kLargest, capabilities.subgroup_size); size *= 2) {
    const bool is_offered = pins_subgroup_size && size >= std::max(smallest_subgroup, kSmallest) &&
                            size <= std::min(largest_subgroup, kLargest) &&
                            size * most_subgroups_ >= kDefaultWorkgroupSize;
    if (is_offered || size == capabilities.subgroup_size) all.push_back(with_subgroups_of(size));
  }
  return all;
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

  has_sparse_binding_ = core.sparseBinding != VK_FALSE;
  capabilities.float64 = core.shaderFloat64 != VK_FALSE;
  capabilities.float16 = features.v12.shaderFloat16 != VK_FALSE;
  capabilities.int64_atomics = features.v12.shaderBufferInt64Atomics != VK_FALSE;
  capabilities.float64_atomic_add = features.atomic.shaderBufferFloat64AtomicAdd != VK_FALSE;
  capabilities.float32_atomic_add = features.atomic.shaderBufferFloat32AtomicAdd != VK_FALSE;
  capabilities.integer_dots =
      capabilities.integer_dots && features.integer_dot.shaderIntegerDotProduct;
  capabilities.half_dots = features.mixed_dots.float16_into_float32 != VK_FALSE;
  pins_subgroup_size = pins_subgroup_size && features.subgroup.subgroupSizeControl &&
                       features.subgroup.computeFullSubgroups;
  capabilities = with_subgroups_of(capabilities.subgroup_size);
  if (capabilities.max_workgroup_size < kDefaultWorkgroupSize)
    missing += "workgroups of 256 threads, ";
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
    if (best != nullptr && shape.m * shape.n * shape.k > best->m * best->n * best->k) {
      *best = shape;
    }
  }
#endif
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
    missing += "a compute queue, ";
  } else if (families[queue_family].timestampValidBits == 0) {
    capabilities.timestamp_nanoseconds = 0;
  }

  for (uint32_t index = 0; index < families.size(); ++index) {
    if (has_sparse_binding_ && capabilities.largest_allocation > largest_piece &&
        (families[index].queueFlags & VK_QUEUE_SPARSE_BINDING_BIT) != 0 &&
        (!sparse_family || index == queue_family)) {
      sparse_family = index;
    }
  }
  if (!sparse_family)
    capabilities.largest_allocation = std::min(capabilities.largest_allocation, largest_piece);
}

void Adapter::apply_settings() {
  const Settings& chosen = settings();
  Capabilities& device = capabilities;
  emulate(chosen.emulation, *this);
  if (chosen.memory_limit) {
    // Whoever sets the limit answers for it.
    device.total_memory = std::min(heaps.total(), *chosen.memory_limit);
    heaps.keeps_to_budget = false;
  } else if (device.kind == DeviceKind::Integrated || device.is_software()) {
    device.total_memory = std::min(device.total_memory, share_of_system_memory());
  }
  // A software driver stands in for a discrete GPU in tests, unless it emulates an integrated one.
  const bool emulates_integrated =
      chosen.emulation == Emulation::Apple || chosen.emulation == Emulation::Intel;
  if (chosen.disabled.unified_memory || (device.is_software() && !emulates_integrated)) {
    heaps.is_unified = false;
  }
  if (chosen.disabled.float64) device.float64 = false;
  if (!device.float64) {
    std::erase_if(float_modes, [](const FloatMode& mode) { return mode.bits == 64; });
    cache_identity += float64_lowering_version();
  }
  // A kernel is checked against the emulated driver's rules as it is compiled.
  cache_identity += join(static_cast<int>(chosen.emulation));
  if (chosen.disabled.fma) device.fused_multiply_add = false;
  if (chosen.disabled.float16) device.float16 = false;
  device.half_pairs = device.float16 && !chosen.disabled.half_pairs;
  if (!device.half_pairs) device.half_dots = false;
  if (chosen.disabled.float_atomics) device.float32_atomic_add = false;
  if (chosen.disabled.subgroup_arithmetic) device.subgroup_arithmetic = false;
  if (chosen.disabled.matrix_elements) device.matrix_elements = false;
  if (chosen.disabled.matrix || !device.float16)
    device.float16_matrix = device.bfloat16_matrix = {};
  if (chosen.disabled.barrier_elision) device.orders_dispatches = false;
  if (chosen.disabled.long_dispatches) device.max_groups = 3;
  // A software driver compiles large tiles very slowly, and pays dearly for shared memory.
  device.needs_small_tiles = device.is_software() && !chosen.gpu_tiles;
}

VkDevice Adapter::open() const {
  Features features;
  query_features(features);
  // Ask only for what kernels use: other features bring requirements of their own.
  features.core.features = {.shaderFloat64 = capabilities.float64 ? VK_TRUE : VK_FALSE,
                            .shaderInt64 = VK_TRUE,
                            .shaderInt16 = VK_TRUE,
                            .sparseBinding = sparse_family ? VK_TRUE : VK_FALSE};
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
  for (const char* name :
       {kSubgroupControl, kAtomicFloat, kIntegerDot, kMixedDots, kMemoryBudget, kPortability}) {
    if (has(name)) names.push_back(name);
  }
  if (features.has_matrix) names.push_back(kCooperativeMatrix);
#ifdef VK_KHR_shader_bfloat16
  if (has(kBfloat16)) names.push_back(kBfloat16);
#endif
  const float priority = 1;
  std::vector<VkDeviceQueueCreateInfo> queues;
  for (const uint32_t family : std::set{queue_family, sparse_family.value_or(queue_family)}) {
    queues.push_back({.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                      .queueFamilyIndex = family,
                      .queueCount = 1,
                      .pQueuePriorities = &priority});
  }
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features.core,
                                .queueCreateInfoCount = static_cast<uint32_t>(queues.size()),
                                .pQueueCreateInfos = queues.data(),
                                .enabledExtensionCount = static_cast<uint32_t>(names.size()),
                                .ppEnabledExtensionNames = names.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(instance->vkCreateDevice(handle, &info, nullptr, &device), "open the device");
  return device;
}

}  // namespace hekla::gpu
