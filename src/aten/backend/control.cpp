// The operators behind torch.hekla, as torch.ops._hekla. Going through the dispatcher keeps the
// library free of Python.
#include <ATen/Context.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <torch/library.h>

#include "aten/backend/fallback.h"
#include "aten/core/precision.h"
#include "aten/device/generator.h"
#include "aten/device/guard.h"
#include "aten/device/narrowed.h"
#include "gpu/compiler/glslang.h"
#include "gpu/device.h"
#include "gpu/support/platform.h"
#include "gpu/support/settings.h"
#include "kernels/calibration/calibration.h"

namespace hekla::aten {
namespace {

gpu::Device& device_at(int64_t index) { return gpu::device(narrowed(index)); }

c10::impl::GenericDict record_of(
    std::initializer_list<std::pair<const char*, c10::IValue>> fields) {
  c10::impl::GenericDict record(c10::StringType::get(), c10::AnyType::get());
  for (const auto& [name, value] : fields) record.insert(name, value);
  return record;
}

c10::IValue shape_of(const gpu::MatrixShape& shape) {
  if (!shape) return {};
  return std::tuple<int64_t, int64_t, int64_t>(shape.m, shape.n, shape.k);
}

void properties(const c10::OperatorHandle& /*op*/, torch::jit::Stack* stack) {
  const gpu::OperatorScope scope("get_device_properties");
  const gpu::Device& open = device_at(stack->back().toInt());
  const gpu::Capabilities& device = open.capabilities();
  constexpr std::array kKinds{"discrete", "integrated", "other", "software"};
  stack->back() = record_of({
      {"name", device.name},
      {"driver", device.driver},
      {"vulkan_version", device.vulkan_version},
      {"kind", kKinds[static_cast<size_t>(device.kind)]},
      {"total_memory", static_cast<int64_t>(device.total_memory)},
      {"largest_allocation",
       static_cast<int64_t>(std::min(device.largest_allocation, device.total_memory))},
      {"multi_processor_count", device.core_count},
      {"subgroup_size", device.subgroup_size},
      {"shared_memory", device.shared_memory},
      {"float64", device.float64},
      {"float16", device.float16},
      {"float32_subnormals", device.float32_subnormals},
      {"float32_atomic_add", device.float32_atomic_add},
      {"int64_atomics", device.int64_atomics},
      {"float16_matrix", shape_of(device.float16_matrix)},
      {"bfloat16_matrix", shape_of(device.bfloat16_matrix)},
      {"truncates_loops", device.truncates_loops},
      {"bytes_per_second", open.rates().bytes},
      {"operations_per_second", open.rates().operations},
      {"launches_per_second", open.rates().launches},
      {"unused_features", c10::ivalue::Tuple::create(std::vector<c10::IValue>(
                              device.unused_features.begin(), device.unused_features.end()))},
  });
}

std::vector<int64_t> start_profile(int64_t index) {
  const gpu::ProfileMark mark = device_at(index).stream().profiler().start();
  return {mark.slot, mark.host_nanoseconds, static_cast<int64_t>(mark.commands)};
}

void stop_profile(const c10::OperatorHandle& /*op*/, torch::jit::Stack* stack) {
  const std::vector<int64_t> start = torch::jit::pop(*stack).toIntVector();
  const gpu::ProfileMark mark{static_cast<uint32_t>(start.at(0)), start.at(1),
                              static_cast<size_t>(start.at(2))};
  c10::impl::GenericList kernels(c10::AnyType::get());
  for (const gpu::KernelTime& time :
       device_at(stack->back().toInt()).stream().profiler().stop(mark)) {
    if (time.kernel == gpu::KernelTime::kCopy) continue;
    kernels.push_back(record_of({{"operator", time.operator_name},
                                 {"kernel", time.kernel},
                                 {"milliseconds", time.milliseconds},
                                 {"bytes", static_cast<int64_t>(time.bytes)},
                                 {"operations", time.operations}}));
  }
  stack->back() = kernels;
}

c10::Dict<std::string, int64_t> cache_stats(int64_t index) {
  const gpu::CacheStatistics& statistics = device_at(index).cache_statistics();
  c10::Dict<std::string, int64_t> counts;
  counts.insert("compiled_kernels", statistics.compiled_kernels.load());
  counts.insert("loaded_kernels", statistics.loaded_kernels.load());
  counts.insert("preloaded_kernels", statistics.preloaded_kernels.load());
  counts.insert("measured_choices", statistics.measured_choices.load());
  counts.insert("loaded_choices", statistics.loaded_choices.load());
  return counts;
}

// Timed choices split sums in ways that another run, with another cache, need not repeat.
bool wants_repeatability() {
  return at::globalContext().deterministicAlgorithms() || at::globalContext().deterministicCuDNN();
}

bool wants_tuning() { return at::globalContext().benchmarkCuDNN() && !wants_repeatability(); }

c10::Dict<std::string, int64_t> cpu_fallbacks() {
  c10::Dict<std::string, int64_t> counts;
  for (const auto& [name, count] : fallback_counts()) counts.insert(name, count);
  return counts;
}

at::Generator generator_at(int64_t index) {
  return default_generator(static_cast<c10::DeviceIndex>(std::clamp<int64_t>(index, -1, INT8_MAX)));
}

void seed_all(int64_t seed) {
  for (int index = 0; index < gpu::kMaxDevices; ++index) {
    at::Generator generator = generator_at(index);
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(static_cast<uint64_t>(seed));
  }
}

bool is_any_open() {
  for (int index = 0; index < gpu::kMaxDevices; ++index) {
    if (gpu::device_if_open(index) != nullptr) return true;
  }
  return false;
}

std::string cache_folder() { return gpu::to_utf8(gpu::settings().cache_folder); }

TORCH_LIBRARY(_hekla, library) {
  gpu::Tuner::set_switch(&wants_tuning);
  gpu::set_repeatability_switch(&wants_repeatability);
  gpu::set_calibration(&kernels::calibrate);
  library.def("cache_folder", &cache_folder);
  library.def("device_count", +[]() -> int64_t { return gpu::device_count(); });
  library.def("current_device", +[]() -> int64_t { return current_device(); });
  library.def(
      "set_device", +[](int64_t index) {
        gpu::capabilities_of(narrowed(index));
        set_current_device(static_cast<c10::DeviceIndex>(index));
      });
  library.def("is_any_open", &is_any_open);
  library.def("open", +[](int64_t index) { device_at(index); });
  library.def("finish_kernels", +[](int64_t index) { device_at(index).finish_kernels(); });
  library.def("synchronize", +[](int64_t index) { device_at(index).stream().synchronize(); });
  library.def(
      "wait_for_each_kernel",
      +[](int64_t index) { device_at(index).stream().set_runs_ahead_of_compiler(false); });
  library.def("keep_whole_factors", &keep_whole_factors);
  library.def("prepare_to_exit", &gpu::prepare_to_exit);
  library.def("is_forked_child", &gpu::is_forked_child);
  library.def("unavailable_reason", &gpu::unavailable_reason);
  library.def("rejected_devices", &gpu::rejected_devices);
  library.def("compiler_version", &gpu::compiler_version);
  library.def("compiler_has_matrices", &gpu::compiler_has_matrices);
  library.def("properties(int index) -> Any",
              torch::CppFunction::makeFromBoxedFunction<&properties>());

  library.def(
      "memory_fraction", +[](int64_t index) { return device_at(index).allocator().fraction(); });
  library.def(
      "set_memory_fraction",
      +[](int64_t index, double fraction) { device_at(index).allocator().set_fraction(fraction); });

  library.def("default_generator", &generator_at);
  library.def("seed_all", &seed_all);

  library.def("cpu_fallbacks", &cpu_fallbacks);
  library.def("reset_cpu_fallbacks", &reset_fallback_counts);
  library.def(
      "kernel_count",
      +[](int64_t index) { return static_cast<int64_t>(device_at(index).kernel_count()); });
  library.def(
      "take_longest_dispatch",
      +[](int64_t index) { return device_at(index).stream().take_longest_dispatch(); });
  library.def("cache_stats", &cache_stats);
  library.def("start_profile", &start_profile);
  library.def("stop_profile(int index, int[] start) -> Any",
              torch::CppFunction::makeFromBoxedFunction<&stop_profile>());
}

}  // namespace
}  // namespace hekla::aten
