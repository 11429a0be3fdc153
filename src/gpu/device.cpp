#include "gpu/device.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <tuple>
#include <utility>

#include "gpu/support/error.h"
#include "gpu/support/interruption.h"
#include "gpu/support/platform.h"
#include "gpu/support/settings.h"
#include "gpu/vulkan/context.h"
#include "gpu/vulkan/loader.h"
#include "gpu/vulkan/pipelines.h"

namespace hekla::gpu {
namespace {

// Devices are never destroyed, since tensors and threads may outlive every static object.
std::array<std::atomic<Device*>, kMaxDevices> open_devices;

std::atomic<void (*)(Device&, const Offers&)> calibration;
thread_local Device* being_calibrated = nullptr;

std::atomic<void (*)(const std::string&)> notice_handler{
    +[](const std::string& notice) { std::cerr << notice << '\n'; }};

// What Vulkan offers, and which of it this process uses.
struct Inventory {
  Inventory();
  void choose_visible();
  void keep_granted();

  std::unique_ptr<Instance> instance;
  std::vector<Adapter> usable;  // Discrete GPUs first, software drivers last.
  std::vector<std::string> rejected;
  std::vector<const Adapter*> visible;
  std::string problem;
};

// A bad variable or a lack of memory is an error, not an absent device, and the next use tries
// again.
Inventory::Inventory()
    : instance(open_best_library(vulkan_libraries(this_system(), settings()))),
      problem(instance->problem) {
  if (!problem.empty()) return;
  watch_for_forks();
  for (VkPhysicalDevice handle : instance->devices) {
    Adapter adapter(*instance, handle);
    if (adapter.missing.empty()) {
      usable.push_back(std::move(adapter));
    } else {
      rejected.push_back(join(adapter.capabilities.name, " lacks ", adapter.missing,
                              ". A newer Vulkan driver may add that."));
    }
  }
  std::ranges::stable_sort(usable, {}, [](const Adapter& each) { return each.capabilities.kind; });
  choose_visible();
  if (!visible.empty()) {
    keep_granted();
    return;
  }
  problem = usable.empty() ? "Hekla found no Vulkan device that it can use."
                           : "HEKLA_VISIBLE_DEVICES is empty, which hides every device.";
  for (const std::string& line : rejected) problem += " " + line;
}

void Inventory::choose_visible() {
  if (const auto& chosen = settings().visible_devices) {
    for (const int index : *chosen) {
      if (index >= std::ssize(usable) || std::ssize(visible) == kMaxDevices) {
        std::string listing;
        for (size_t number = 0; number < usable.size(); ++number) {
          listing +=
              join(number == 0 ? "" : ", ", number, " (", usable[number].capabilities.name, ")");
        }
        raise(ErrorKind::Value, "HEKLA_VISIBLE_DEVICES has the bad value '", index,
              "'. The devices are: ", listing.empty() ? "none" : listing, ".");
      }
      visible.push_back(&usable[index]);
    }
    return;
  }
  for (const Adapter& adapter : usable) {
    if (visible.empty() || !adapter.capabilities.is_software()) visible.push_back(&adapter);
  }
}

// As on CUDA, an item is a number or the start of a UUID, and the first bad one ends the list.
void Inventory::keep_granted() {
  if (settings().granted_devices.empty()) return;
  std::vector<const Adapter*> offered = std::exchange(visible, {});
  for (std::string item : settings().granted_devices) {
    const bool is_uuid = item.starts_with("gpu-");
    if (is_uuid) std::erase(item, '-');
    size_t number = 0;
    for (; number < offered.size(); ++number) {
      if (offered[number] == nullptr) continue;
      if (is_uuid ? ("gpu" + offered[number]->uuid).starts_with(item) : item == join(number)) break;
    }
    if (number == offered.size()) break;
    visible.push_back(std::exchange(offered[number], nullptr));
  }
  if (visible.empty()) {
    problem = join("CUDA_VISIBLE_DEVICES was set when `hekla run` started, and names none of the ",
                   offered.size(), " devices. Unset it, or give it a device's number.");
  }
}

const Inventory& inventory() {
  static const Inventory& instance = *std::make_unique<Inventory>().release();
  return instance;
}

const Adapter& adapter_of(int index) {
  const Inventory& all = inventory();
  if (all.visible.empty()) raise(ErrorKind::Runtime, all.problem);
  if (index < 0 || index >= std::ssize(all.visible)) {
    const size_t last = all.visible.size() - 1;
    raise(ErrorKind::Runtime, "Invalid device index: there is no hekla:", index, ". Use ",
          last == 0 ? "hekla:0" : join("hekla:0 to hekla:", last), ".");
  }
  return *all.visible[index];
}

std::atomic<bool> has_unheard_faults = false;

void report_faults(Device& open) {
  for (const std::string& message : open.stream().finish()) {
    std::cerr << "No wait has raised this error of " << open.context().title() << ". " << message
              << '\n';
    has_unheard_faults = true;
  }
}

// A driver that is still running kernels must not meet its own static destructors.
void drain_devices() {
  if (is_forked_child()) return;
  for (const auto& slot : open_devices) {
    if (Device* open = slot.load()) {
      open->pipelines().close();
      open->stream().close();
      report_faults(*open);
    }
  }
}

// Only leaving at once can change the status. This is registered as the library loads, so the
// interpreter has closed its files by then, and the handlers of all that came later have run.
void fail_for_unheard_faults() {
  if (!has_unheard_faults || is_forked_child()) return;
  std::cout.flush();
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

[[maybe_unused]] const int kIsRegistered = std::atexit(fail_for_unheard_faults);

std::unique_ptr<Device> calibrated_device(const Adapter& adapter, int index) {
  auto opened = std::make_unique<Device>(adapter, index);
  if (void (*calibrate)(Device&, const Offers&) = calibration) {
    const Uninterrupted under_the_lock;
    const OperatorScope scope("calibration");
    being_calibrated = opened.get();
    const auto end = [](Device** slot) { *slot = nullptr; };
    const std::unique_ptr<Device*, decltype(end)> ending(&being_calibrated, end);
    calibrate(*opened, {adapter.offers(), adapter.capabilities.subgroup_size,
                        adapter.doubts_matrices, adapter.cache_identity});
    opened->forget_calibration();
  }
  if (const auto& rates = settings().rates) opened->adopt(*rates);
  return opened;
}

Device& open_device(int index) {
  if (being_calibrated != nullptr) return *being_calibrated;
  if (is_forked_child()) {
    raise(ErrorKind::Runtime,
          "Cannot use Hekla in a forked subprocess, because its parent had started Vulkan. Use "
          "the 'spawn' start method of multiprocessing.");
  }
  const Adapter& adapter = adapter_of(index);
  static std::mutex mutex;
  static bool is_first = true;
  std::unique_lock lock(mutex);
  if (Device* open = open_devices[index].load()) return *open;
  Device* opened = calibrated_device(adapter, index).release();
  opened->tuner().allow_timing();
  open_devices[index] = opened;
  // Registered after each opening, so that it runs before the handlers of that device's driver.
  at_exit_if_threads_live(drain_devices);
  const bool needs_notice = std::exchange(is_first, false) && adapter.capabilities.is_software() &&
                            !settings().visible_devices;
  lock.unlock();
  if (needs_notice) {
    notice_handler.load()(join("Hekla found no GPU and runs on ", adapter.capabilities.name,
                               ", a slow software driver. `hekla doctor` says more."));
  }
  return *opened;
}

}  // namespace

Device::Device(const Adapter& adapter, int index)
    : index_(index),
      context_(std::make_unique<Context>(adapter, index)),
      pipelines_(std::make_unique<Pipelines>(*context_, statistics_)),
      stream_(*context_, *pipelines_),
      allocator_(*context_, stream_),
      pinned_memory_(*context_, stream_),
      tuner_(*context_, stream_, statistics_) {
  plans_.fill(&adapter.capabilities);
}

const Rates& Device::rates() const { return context_->rates; }

void Device::adopt(const Capabilities& fastest, const Capabilities& repeatable) {
  Capabilities portable = fastest;
  portable.float16_matrix = portable.bfloat16_matrix = {};
  plans_ = {&adopted_.emplace_back(fastest), &adopted_.emplace_back(repeatable),
            &adopted_.emplace_back(portable)};
}

void Device::adopt(const Rates& rates) { context_->rates = rates; }

void Device::forget_calibration() {
  allocator_.release_cache();
  allocator_.reset_peaks();
  allocator_.reset_totals();
  pipelines_->forget_requests();
  statistics_.compiled_kernels = statistics_.loaded_kernels = statistics_.preloaded_kernels = 0;
}

Device::~Device() = default;

void Device::finish_kernels() { pipelines_->finish_all(); }

size_t Device::kernel_count() {
  std::ignore = stream_.latest();  // Launches that were put off have not asked for theirs.
  return pipelines_->count();
}

int device_count() { return static_cast<int>(inventory().visible.size()); }
const Capabilities& capabilities_of(int index) { return adapter_of(index).capabilities; }
std::string unavailable_reason() { return inventory().problem; }
std::vector<std::string> rejected_devices() { return inventory().rejected; }

Device& device(int index) {
  Device* open = device_if_open(index);
  return open != nullptr && !is_forked_child() ? *open : open_device(index);
}

Device* device_if_open(int index) noexcept {
  return index >= 0 && index < kMaxDevices ? open_devices[index].load() : nullptr;
}

void prepare_to_exit() {
  if (is_forked_child()) return;
  for (const auto& slot : open_devices) {
    if (Device* open = slot.load()) {
      report_faults(*open);
      open->pipelines().close();
    }
  }
}

void refuse_if_unbacked(Address address) {
  const Device* owner = device_if_open(device_of(address ^ kUnbackedBit));
  if (owner == nullptr) return;
  raise(
      ErrorKind::OutOfMemory, current_operator(), ": the driver of ", owner->context().title(),
      " caps one allocation at ", format_bytes(owner->capabilities().largest_allocation),
      ", and this tensor's storage is larger. Split the tensor, or use a smaller batch or dtype.");
}

void set_calibration(void (*calibrate)(Device&, const Offers&)) { calibration = calibrate; }

void set_notice_handler(void (*handler)(const std::string&)) { notice_handler = handler; }

}  // namespace hekla::gpu
