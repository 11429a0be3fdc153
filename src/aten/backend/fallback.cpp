#include "aten/backend/fallback.h"

#include <ATen/native/CPUFallback.h>
#include <torch/library.h>

#include <mutex>
#include <optional>
#include <set>

#include "aten/backend/stand_ins.h"
#include "gpu/support/settings.h"

namespace hekla::aten {
namespace {

struct Ledger {
  std::mutex mutex;
  std::map<std::string, int64_t> counts;
  std::set<std::string> announced;
  // The operators with a kernel in Python for a device that the launcher poses as, and its key.
  std::map<std::string, c10::DispatchKey> adopted;
};

Ledger& ledger() {
  static Ledger instance;
  return instance;
}

// A call that the CPU refuses too gets PyTorch's own error, and no advice to fall back. Where
// falling back is forbidden, a trial on copies shows that.
void fall_back_boxed(const c10::OperatorHandle& op, torch::jit::Stack& stack, const char* reason,
                     bool is_unregistered, c10::DispatchKey cpu_key = c10::DispatchKey::CPU) {
  const std::vector<c10::Argument>& arguments = op.schema().arguments();
  if (gpu::settings().fallback != gpu::FallbackPolicy::Error) {
    at::native::cpu_fallback(op, &stack, /*error_on_views=*/is_unregistered, cpu_key);
  } else if (op.schema().name().starts_with("aten::") &&
             !op.hasTag(at::Tag::nondeterministic_seeded)) {
    torch::jit::Stack trial;
    for (const c10::IValue& given : torch::jit::last(stack, arguments.size())) {
      const c10::AliasInfo* alias = arguments[trial.size()].alias_info();
      trial.push_back(alias != nullptr && alias->isWrite() ? given.deepcopy() : given);
    }
    at::native::cpu_fallback(op, &trial, /*error_on_views=*/false, cpu_key);
  }
  note_fallback(c10::toString(op.operator_name()), reason);
}

template <c10::DispatchKey kCpuKey>
void run_unregistered(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  fall_back_boxed(op, *stack, "", true, kCpuKey);
}

void adopt_kernel(const std::string& operator_name, const std::string& key) {
  const std::scoped_lock lock(ledger().mutex);
  if (key == "CUDA" || !ledger().adopted.contains(operator_name)) {
    ledger().adopted[operator_name] = c10::parseDispatchKey(key);
  }
}

std::optional<c10::DispatchKey> adopted_key(const c10::OperatorHandle& op) {
  const std::scoped_lock lock(ledger().mutex);
  const auto found = ledger().adopted.find(c10::toString(op.operator_name()));
  if (found == ledger().adopted.end() || !op.hasKernelForDispatchKey(found->second)) return {};
  return found->second;
}

// An operator with a kernel for all devices never comes here. That one is the safer choice, since
// a kernel in Python for CUDA often only hands addresses to a compiled library.
void run_dense(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  if (const std::optional<c10::DispatchKey> key = adopted_key(op)) {
    op.callBoxedForDispatchKey(*key, *stack);
    return;
  }
  const bool is_cuda = op.hasKernelForDispatchKey(c10::DispatchKey::CUDA);
  TORCH_CHECK_NOT_IMPLEMENTED(
      op.hasKernelForDispatchKey(c10::DispatchKey::CPU) ||
          !(is_cuda || op.hasKernelForDispatchKey(c10::DispatchKey::MPS)),
      op.operator_name(), " has a kernel only for ", is_cuda ? "CUDA" : "MPS",
      ". Hekla runs on Vulkan and cannot run a compiled one; `hekla run` runs one that is written "
      "in Python. Register a kernel for \"hekla\" with torch.library.register_kernel.");
  run_unregistered<c10::DispatchKey::CPU>(op, stack);
}

TORCH_LIBRARY_FRAGMENT(_hekla, library) { library.def("adopt_kernel", &adopt_kernel); }

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&run_dense>());
}

TORCH_LIBRARY_IMPL(_, SparsePrivateUse1, library) {
  library.fallback(
      torch::CppFunction::makeFromBoxedFunction<&run_unregistered<c10::DispatchKey::SparseCPU>>());
}

TORCH_LIBRARY_IMPL(_, SparseCsrPrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<
                   &run_unregistered<c10::DispatchKey::SparseCsrCPU>>());
}

// A copy resolves lazy conjugation and negation itself. Their own fallbacks would call it again.
TORCH_LIBRARY_IMPL(aten, Conjugate, library) {
  library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}
TORCH_LIBRARY_IMPL(aten, Negative, library) {
  library.impl("_copy_from", torch::CppFunction::makeFallthrough());
}

}  // namespace

void note_fallback(const std::string& operator_name, const std::string& reason) {
  const gpu::FallbackPolicy policy = gpu::settings().fallback;
  TORCH_CHECK_NOT_IMPLEMENTED(policy != gpu::FallbackPolicy::Error, operator_name,
                              " has no kernel on hekla", reason,
                              ", and HEKLA_FALLBACK=error. Set HEKLA_FALLBACK=warn to run it on "
                              "the CPU.");
  std::unique_lock lock(ledger().mutex);
  ++ledger().counts[operator_name];
  const bool is_new = ledger().announced.insert(operator_name).second;
  lock.unlock();
  if (is_new && policy == gpu::FallbackPolicy::Warn) {
    TORCH_WARN(operator_name, " has no kernel on hekla", reason,
               " and runs on the CPU, which is slow. HEKLA_FALLBACK=allow silences this warning, "
               "and HEKLA_FALLBACK=error raises instead.");
  }
}

std::map<std::string, int64_t> fallback_counts() {
  const std::scoped_lock lock(ledger().mutex);
  return ledger().counts;
}

void reset_fallback_counts() {
  const std::scoped_lock lock(ledger().mutex);
  ledger().counts.clear();
}

void run_on_cpu(const char* name, std::vector<c10::IValue>& stack) {
  const std::string full = std::string("aten::") + name;
  const size_t dot = full.find('.');
  const c10::OperatorHandle op = c10::Dispatcher::singleton().findSchemaOrThrow(
      full.substr(0, dot).c_str(), dot == std::string::npos ? "" : full.c_str() + dot + 1);
  if (try_with_stand_ins(op, stack)) return;
  fall_back_boxed(op, stack, " for these dtypes", false);
}

}  // namespace hekla::aten
