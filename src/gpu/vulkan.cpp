#include "gpu/vulkan.h"

#include <string_view>

#include "gpu/error.h"
#include "gpu/platform.h"
#include "gpu/settings.h"

namespace hekla::gpu {
namespace {

constexpr const char* kDriverRemedy =
    "Install your GPU's Vulkan driver (mesa-vulkan-drivers, NVIDIA's driver or MoltenVK), or "
    "lavapipe to run without a GPU. `hekla doctor` shows what is missing.";

const char* describe(VkResult result) {
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      return "the host is out of memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      return "the device is out of memory";
    case VK_ERROR_DEVICE_LOST:
      return "the device was lost. Restart the program, with HEKLA_SYNC=1 to find the operator";
    default:
      return "the driver failed. `hekla doctor` checks the installation";
  }
}

}  // namespace

Instance::Instance()
    : vkGetInstanceProcAddr(reinterpret_cast<PFN_vkGetInstanceProcAddr>(find_vulkan_loader())) {
  if (vkGetInstanceProcAddr == nullptr) {
    raise(ErrorKind::Runtime,
          "Hekla found no Vulkan loader. Install it (libvulkan1 on Debian and Ubuntu, "
          "vulkan-loader on Fedora and Homebrew). `hekla doctor` shows what is missing.");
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
  for (const auto& extension : enumerate<VkExtensionProperties>(
           [&](auto... list) { vkEnumerateInstanceExtensionProperties(nullptr, list...); })) {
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
  const VkResult result = vkCreateInstance(&info, nullptr, &handle);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
    raise(ErrorKind::Runtime, "Hekla found no Vulkan driver. ", kDriverRemedy);
  }
  check(result, "start Vulkan");
  HEKLA_INSTANCE_FUNCTIONS(HEKLA_LOAD)
#undef HEKLA_LOAD

  uint32_t count = 0;
  if (vkEnumeratePhysicalDevices(handle, &count, nullptr) < VK_SUCCESS || count == 0) {
    vkDestroyInstance(handle, nullptr);
    raise(ErrorKind::Runtime, "Hekla found no Vulkan driver that has a device. ", kDriverRemedy);
  }
}

Instance::~Instance() { vkDestroyInstance(handle, nullptr); }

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
  const bool is_memory =
      result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
  raise(is_memory ? ErrorKind::OutOfMemory : ErrorKind::Runtime, current_operator(),
        ": Vulkan could not ", action, " (error ", static_cast<int>(result),
        "): ", describe(result), ".");
}

}  // namespace hekla::gpu
