// Kernels that are given as GLSL at run time, behind torch.hekla.compile_shader.
#include <torch/library.h>

#include <deque>
#include <mutex>

#include "aten/core/operands.h"
#include "aten/device/narrowed.h"
#include "gpu/launch.h"
#include "gpu/shader.h"

namespace hekla::aten {
namespace {

std::mutex mutex;
std::deque<gpu::Shader> shaders;

int64_t build_shader(int64_t device, const std::string& text, int64_t workgroup_size) {
  const gpu::OperatorScope scope("compile_shader");
  const gpu::Shader shader(gpu::device(narrowed(device)), text, narrowed(workgroup_size));
  const std::scoped_lock lock(mutex);
  shaders.push_back(shader);
  return std::ssize(shaders) - 1;
}

// The kernel's parameters are 64-bit words: the tensors' addresses, and then `words`. Every tensor
// counts as written, because glslang does not hold a kernel to `readonly` on an address.
void run_shader(int64_t number, at::TensorList tensors, at::IntArrayRef words, int64_t groups) {
  const gpu::OperatorScope scope("shader");
  std::unique_lock lock(mutex);
  const gpu::Shader shader = shaders.at(number);
  lock.unlock();
  gpu::Launch launch(shader.device, shader.source, shader.workgroup_size);
  for (const at::Tensor& tensor : tensors) launch.writes(bits_of(tensor));
  for (const int64_t word : words) launch.push(word);
  launch.plans_by(shader.limits)
      .computes(groups * shader.workgroup_size, gpu::kOperationsPerAccess)
      .dispatch(groups);
}

TORCH_LIBRARY_FRAGMENT(_hekla, library) {
  library.def("build_shader", &build_shader);
  library.def("run_shader", &run_shader);
}

}  // namespace
}  // namespace hekla::aten
