// Tells the runtime whose backward pass one of autograd's threads is running.
//
// Each thread keeps its number among the thread-local objects that PyTorch hands on to the threads
// that work for it.
#include "gpu/support/caller.h"

#include <ATen/ThreadLocalPythonObjects.h>
#include <torch/csrc/autograd/graph_task.h>

#include <memory>

namespace hekla::aten {
namespace {

using Objects = at::impl::ThreadLocalPythonObjects;

constexpr const char* kKey = "hekla_caller";

struct Token : c10::SafePyObject {
  Token() : SafePyObject(nullptr, nullptr) {}
  gpu::Caller caller = gpu::this_thread();
};

gpu::Caller find_caller() {
  constexpr int kNoTask = -1;
  thread_local int known_task = kNoTask - 1;
  thread_local gpu::Caller caller = 0;
  const int task = torch::autograd::get_current_graph_task_id();
  if (task == known_task) return caller;
  known_task = task;
  if (task == kNoTask) Objects::set(kKey, std::make_shared<Token>());
  caller = Objects::contains(kKey) ? static_cast<const Token&>(*Objects::get(kKey)).caller
                                   : gpu::this_thread();
  return caller;
}

[[maybe_unused]] const bool kIsRegistered = (gpu::set_caller_finder(&find_caller), true);

}  // namespace
}  // namespace hekla::aten
