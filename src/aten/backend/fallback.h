// Runs an operator that has no kernel on the CPU, under the policy of HEKLA_FALLBACK.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

namespace hekla::aten {

// Counts one use of the CPU, then warns or raises. `reason` may be empty.
void note_fallback(const std::string& operator_name, const std::string& reason);

std::map<std::string, int64_t> fallback_counts();
void reset_fallback_counts();

// `name` is "add.Tensor". Leaves the results on the stack.
void run_on_cpu(const char* name, std::vector<c10::IValue>& stack);

// For a registered operator that met a dtype without a kernel.
template <class... Arguments>
[[gnu::cold]] std::vector<c10::IValue> fall_back(const char* name, const Arguments&... arguments) {
  std::vector<c10::IValue> stack;
  stack.reserve(sizeof...(arguments));
  (stack.emplace_back(arguments), ...);
  run_on_cpu(name, stack);
  return stack;
}

}  // namespace hekla::aten
