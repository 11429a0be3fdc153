// What the tests run in processes of their own: `child_program KERNELS [CIRCUMSTANCE]`. It uses
// that many kernels, prints how many it had to compile, and fails if a result is wrong.
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <memory>
#include <string>
#include <thread>

#include "faults/faulty_vulkan.h"
#include "faults/workload.h"
#include "gpu/compiler/sources.h"
#include "gpu/launch.h"

namespace hekla::gpu {
namespace {

constexpr uid_t kNobody = 65534;

// Writes then fail part of the way, as on a full disk.
void limit_file_size() {
  std::signal(SIGXFSZ, SIG_IGN);
  const rlimit limit{100, 100};
  setrlimit(RLIMIT_FSIZE, &limit);
}

// The words are never freed, as those of a thread that outlives `main` are not.
void leave_work_in_flight(Device& device) {
  static Words* const kWords = std::make_unique<Words>(device, 1 << 20, 0).release();
  for (int step = 0; step < 40; ++step) kWords->launch_mix(*kWords);
  device.stream().flush();
  for (int kernel = 100; kernel < 102; ++kernel) kWords->launch_mix(*kWords, kernel, Route::Held);
  std::thread([] {
    try {
      for (int kernel = 0;; ++kernel) kWords->launch_mix(*kWords, 200 + kernel % 50);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the device has been closed.
    }
  }).detach();
}

// Prints the number of dispatches that a launch becomes, which would take 0.35 s with doubles.
void show_splitting(Device& device, const char* statement) {
  const char* source = add_source(join(R"(
    struct Parameters { uint64_t target; };
#include "gpu/compiler/parameters.glsl"
    layout(buffer_reference, scalar) buffer Values { double wide; double other; float narrow; };
    void main() { Values values = Values(parameters.target); )",
                                       statement, "}"));
  const Words words(device, 4, 0);
  const int64_t before = faulty_calls("vkCmdDispatch");
  Launch(device, source)
      .writes(Range::of(words.address(), words.bytes()))
      .computes(0.35 * device.rates().float64_operations)
      .dispatch(64);
  device.stream().synchronize();
  std::cout << faulty_calls("vkCmdDispatch") - before << ' ';
}

int run(int kernels, const std::string& circumstance) {
  if (circumstance == "other-driver") faulty_pose(-1, 1);
  // The host runs far ahead only of a GPU.
  if (circumstance == "exit") faulty_pose(VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, 0);
  Device& device = gpu::device(0);
  if (circumstance == "unprivileged" && geteuid() == 0 && seteuid(kNobody) != 0) return 2;
  if (circumstance == "refusing-driver") {
    faulty_fail("vkCreatePipelineCache", 0, 1, VK_ERROR_INITIALIZATION_FAILED);
  }
  if (circumstance == "doubles") {
    for (const char* statement :
         {"values.narrow *= 3;", "values.wide = values.other;", "values.wide *= values.other;"}) {
      show_splitting(device, statement);
    }
  }

  Words words(device, 1000, 1);
  const Words other(device, 1000, 2);
  if (circumstance == "full-disk") {
    // lavapipe may keep its memory in a file, so all of that is allocated first.
    if (!words.is_right()) return 1;
    limit_file_size();
  }
  for (int kernel = 0; kernel < kernels; ++kernel) words.mix(other, kernel);
  if (!words.is_right()) return 1;
  std::cout << device.cache_statistics().compiled_kernels << std::flush;
  if (circumstance == "exit") leave_work_in_flight(device);
  if (circumstance == "unprivileged" && seteuid(getuid()) != 0) return 2;
  return 0;
}

}  // namespace
}  // namespace hekla::gpu

int main(int count, char** arguments) {
  return count < 2 ? 2 : hekla::gpu::run(std::stoi(arguments[1]), count > 2 ? arguments[2] : "");
}
