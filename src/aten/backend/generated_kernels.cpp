// The kernels that torch_hekla.compiler generates.
#include <torch/library.h>

#include <deque>
#include <mutex>

#include "aten/core/operands.h"
#include "aten/device/narrowed.h"
#include "gpu/compiler/sources.h"
#include "gpu/stream/assertions.h"
#include "kernels/codegen/generated.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/fusion/defer.h"

namespace hekla::aten {
namespace {

struct NamedKernel {
  std::string name;
  kernels::GeneratedKernel kernel;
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

// `operands` has three numbers for each: its dtype, whether it is written, and whether it has runs.
int64_t define_generated(const std::string& name, const std::string& text, at::IntArrayRef operands,
                         const c10::Dict<std::string, int64_t>& facts) {
  kernels::GeneratedKernel kernel{.source = gpu::add_source(text),
                                  .widest = narrowed(facts.at("widest")),
                                  .most_slots = narrowed(facts.at("most_slots")),
                                  .operations = static_cast<double>(facts.at("operations")),
                                  .can_be_epilogue = facts.at("can_be_epilogue") != 0,
                                  .passes = narrowed(facts.at("passes")),
                                  .reducing_passes = narrowed(facts.at("reducing_passes")),
                                  .state_fields = narrowed(facts.at("state_fields")),
                                  .is_across = facts.at("is_across") != 0,
                                  .is_transposing = facts.at("is_transposing") != 0};
  for (size_t first = 0; first + 2 < operands.size(); first += 3) {
    kernel.operands.push_back({static_cast<kernels::DType>(operands[first]),
                               operands[first + 1] != 0, operands[first + 2] != 0});
  }
  const std::scoped_lock lock(registry().mutex);
  registry().kernels.push_back({name, std::move(kernel)});
  return std::ssize(registry().kernels) - 1;
}

// A generated index may lead anywhere in the tensor's storage.
gpu::Range reach_of(const at::Tensor& tensor) {
  check_storage(tensor);
  const c10::Storage& storage = tensor.storage();
  const auto begin = reinterpret_cast<gpu::Address>(storage.data());
  return {begin + tensor.storage_offset() * tensor.itemsize(), begin, begin + storage.nbytes()};
}

// `numbers` are the kernel's own, the count and length of its slices, its alignment and its words.
void run_generated(at::TensorList tensors, at::IntArrayRef numbers) {
  constexpr size_t kFirstWord = 4;
  TORCH_CHECK(!tensors.empty() && numbers.size() >= kFirstWord, "run_generated lacks arguments.");
  std::unique_lock lock(registry().mutex);
  const auto& [name, kernel] = registry().kernels.at(numbers[0]);
  lock.unlock();
  const gpu::OperatorScope scope(name.c_str());
  TORCH_CHECK(tensors.size() == kernel.operands.size(), name, " has other operands.");
  c10::SmallVector<gpu::Range, 16> operands;
  for (const at::Tensor& tensor : tensors) operands.push_back(reach_of(tensor));
  gpu::Device& device = gpu_of(tensors[0]);
  kernels::run_generated(device, kernel,
                         {.operands = {operands.data(), operands.size()},
                          .words = {numbers.begin() + kFirstWord, numbers.end()},
                          .slices = numbers[1],
                          .slice_length = numbers[2],
                          .alignment = numbers[3]});
}

TORCH_LIBRARY_FRAGMENT(_hekla, library) {
  library.def(
      "operations_of", +[](const std::string& file) { return kernels::operations_of(file); });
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
