#include "gpu/vulkan/vulkan.h"

#include <string_view>

#include "gpu/support/error.h"
#include "gpu/support/platform.h"
#include "gpu/support/settings.h"

namespace hekla::gpu {
namespace {

constexpr const char* kDriverRemedy =
    "Install your GPU's Vulkan driver (mesa-vulkan-drivers, NVIDIA's driver or MoltenVK), or "
    "lavapipe to run without a GPU. `hekla doctor` shows what is missing.";

const char* describe(VkResult result) {
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_MEMORY_MAP_FAILED:
      return "the host is out of memory. Free some, and try again";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
      return "the device is out of memory. Free some tensors, or close other programs that use it";
    case VK_ERROR_DEVICE_LOST:
      return "the device was lost. Restart the program";
    default:
      return "the driver failed. `hekla doctor` checks the installation";
  }
}

std::string failure_text(VkResult result, const char* action) {
  return join("Vulkan could not ", action, " (error ", static_cast<int>(result),
              "): ", describe(result), ".");
}

}  // namespace

PFN_vkGetInstanceProcAddr load_vulkan(const std::filesystem::path& library) {
  // A driver expects to be told this first. From version 5 it accepts any version of Vulkan.
  if (void* negotiate = load_function(library, "vk_icdNegotiateLoaderICDInterfaceVersion")) {
    uint32_t version = 5;
    reinterpret_cast<VkResult(VKAPI_PTR*)(uint32_t*)>(negotiate)(&version);
  }
  void* entry = load_function(library, "vk_icdGetInstanceProcAddr");
  if (entry == nullptr) entry = load_function(library, "vkGetInstanceProcAddr");
  return reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry);
}

Instance::Instance(PFN_vkGetInstanceProcAddr entry) : vkGetInstanceProcAddr(entry) {
  problem = start();
}

std::string Instance::start() {
  if (vkGetInstanceProcAddr == nullptr) {
    return "Hekla found no Vulkan loader. Install it (libvulkan1 on Debian and Ubuntu, "
           "vulkan-loader on Fedora and Homebrew). `hekla doctor` shows what is missing.";
  }
#define HEKLA_LOAD(name) name = reinterpret_cast<PFN_##name>(vkGetInstanceProcAddr(handle, #name));
  auto HEKLA_LOAD(vkEnumerateInstanceExtensionProperties);
  auto HEKLA_LOAD(vkCreateInstance);

  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Hekla",
                                      .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  std::vector<const char*> extensions;
  for (const auto& extension : enumerate<VkExtensionProperties>([&](auto... list) {
         return vkEnumerateInstanceExtensionProperties(nullptr, list...);
       })) {
    const std::string_view name = extension.extensionName;
    if (name == VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME) {
      // Without this the loader hides drivers such as MoltenVK.
      info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
      extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    } else if (name == VK_EXT_DEBUG_UTILS_EXTENSION_NAME && settings().labels) {
      has_labels = true;
      extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    }
  }
  info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();
  VkInstance created = VK_NULL_HANDLE;
  const VkResult result = vkCreateInstance(&info, nullptr, &created);
  if (is_out_of_memory(result)) raise_failure(result, "start");
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
    return join("Hekla found no Vulkan driver. ", kDriverRemedy);
  }
  if (result < VK_SUCCESS) return failure_text(result, "start");
  handle = created;
  HEKLA_INSTANCE_FUNCTIONS(HEKLA_LOAD)
#undef HEKLA_LOAD

  try {
    devices = enumerate<VkPhysicalDevice>(
        [&](auto... list) { return vkEnumeratePhysicalDevices(handle, list...); });
  } catch (...) {
    vkDestroyInstance(handle, nullptr);
    throw;
  }
  if (!devices.empty()) return {};
  vkDestroyInstance(std::exchange(handle, VK_NULL_HANDLE), nullptr);
  return join("Hekla found no Vulkan driver that has a device. ", kDriverRemedy);
}

Instance::~Instance() {
  if (handle != VK_NULL_HANDLE) vkDestroyInstance(handle, nullptr);
}

void DeviceFunctions::load(const Instance& instance, VkDevice device) {
#define HEKLA_LOAD(name) \
  name = reinterpret_cast<PFN_##name>(instance.vkGetDeviceProcAddr(device, #name));
  HEKLA_DEVICE_FUNCTIONS(HEKLA_LOAD)
#undef HEKLA_LOAD
  if (!instance.has_labels) return;
#define HEKLA_LOAD(name) \
  name = reinterpret_cast<PFN_##name>(instance.vkGetInstanceProcAddr(instance.handle, #name));
  HEKLA_LABEL_FUNCTIONS(HEKLA_LOAD)
#undef HEKLA_LOAD
}

void DeviceFunctions::name_pipeline(VkDevice device, VkPipeline pipeline, const char* name) const {
  if (vkSetDebugUtilsObjectNameEXT == nullptr) return;
  const VkDebugUtilsObjectNameInfoEXT info{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                           nullptr, VK_OBJECT_TYPE_PIPELINE,
                                           reinterpret_cast<uint64_t>(pipeline), name};
  vkSetDebugUtilsObjectNameEXT(device, &info);
}

void raise_failure(VkResult result, const char* action) {
  raise(is_out_of_memory(result) ? ErrorKind::OutOfMemory : ErrorKind::Runtime, current_operator(),
        ": ", failure_text(result, action));
}

}  // namespace hekla::gpu
