#include "aten/backend/fallback.h"

#include <ATen/native/CPUFallback.h>
#include <torch/library.h>

#include <mutex>
#include <set>

#include "aten/stand_ins.h"
#include "gpu/settings.h"

namespace hekla::aten {
namespace {

struct Ledger {
  std::mutex mutex;
  std::map<std::string, int64_t> counts;
  std::set<std::string> announced;
};

Ledger& ledger() {
  static Ledger instance;
  return instance;
}

template <c10::DispatchKey kCpuKey>
void run_unregistered(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  note_fallback(c10::toString(op.operator_name()), "");
  at::native::cpu_fallback(op, stack, /*error_on_views=*/true, kCpuKey);
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(
      torch::CppFunction::makeFromBoxedFunction<&run_unregistered<c10::DispatchKey::CPU>>());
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
  note_fallback(full, " for these dtypes");
  at::native::cpu_fallback(op, &stack);
}

}  // namespace hekla::aten
