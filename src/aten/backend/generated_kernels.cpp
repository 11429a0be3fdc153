// The kernels that torch_hekla.compiler generates.
#include <torch/library.h>

#include <deque>
#include <mutex>

#include "aten/core/operands.h"
#include "aten/device/narrowed.h"
#include "gpu/compiler/sources.h"
#include "gpu/stream/assertions.h"
#include "kernels/compiled/launches.h"
#include "kernels/fusion/defer.h"

namespace hekla::aten {
namespace {

struct NamedKernel {
  std::string name;
  kernels::CompiledKernel kernel;
};

// Never destroyed: launches that are still to be reported point at the names.
struct Registry {
  std::mutex mutex;
  std::deque<NamedKernel> kernels;
};

Registry& registry() {
  static Registry& instance = *std::make_unique<Registry>().release();
  return instance;
}

int64_t define_generated(const std::string& name, const std::string& text, at::IntArrayRef facts) {
  kernels::CompiledKernel kernel = kernels::unpack(facts.vec());
  kernel.source = gpu::add_source(text);
  const std::scoped_lock lock(registry().mutex);
  registry().kernels.push_back({name, std::move(kernel)});
  return std::ssize(registry().kernels) - 1;
}

// `numbers` are the kernel's own, the count and length of its slices, and its words.
void run_generated(at::TensorList tensors, at::IntArrayRef numbers) {
  constexpr size_t kFirstWord = 3;
  TORCH_CHECK(!tensors.empty() && numbers.size() >= kFirstWord, "run_generated lacks arguments.");
  std::unique_lock lock(registry().mutex);
  const auto& [name, kernel] = registry().kernels.at(numbers[0]);
  lock.unlock();
  const gpu::OperatorScope scope(name.c_str());
  TORCH_CHECK(tensors.size() == kernel.operands.size(), name, " has other operands.");
  c10::SmallVector<gpu::Range, 16> operands;
  for (const at::Tensor& tensor : tensors) operands.push_back(reach_of(tensor));
  gpu::Device& device = gpu_of(tensors[0]);
  kernels::run_compiled(device, kernel,
                        {.operands = {operands.data(), operands.size()},
                         .words = {numbers.begin() + kFirstWord, numbers.end()},
                         .slices = numbers[1],
                         .slice_length = numbers[2]});
}

TORCH_LIBRARY_FRAGMENT(_hekla, library) {
  library.def("define_generated", &define_generated);
  library.def("vector_bytes", +[]() -> int64_t { return kernels::kVectorBytes; });
  library.def("fewest_epilogue_elements", +[] { return kernels::fusion::kFewestEpilogueElements; });
  library.def("run_generated", &run_generated);
  library.def("assertion_number", &gpu::assertion_number);
  library.def(
      "expect_epilogue",
      +[](int64_t index) { kernels::fusion::expect_epilogue(gpu::device(narrowed(index))); });
}

}  // namespace
}  // namespace hekla::aten
