#include "gpu/support/error.h"

#include <array>
#include <atomic>
#include <iomanip>

#include "gpu/support/planning.h"

namespace hekla::gpu {
namespace {

std::atomic<Thrower> installed_thrower{nullptr};
thread_local const char* operator_name = nullptr;

}  // namespace

void set_thrower(Thrower thrower) { installed_thrower = thrower; }

void raise_message(ErrorKind kind, const std::string& message) {
  if (const Thrower thrower = installed_thrower) thrower(kind, message);
  throw Error(kind, message);
}

std::string format_bytes(uint64_t bytes) {
  if (bytes < 1024) return join(bytes, " bytes");
  constexpr std::array kUnits{"KiB", "MiB", "GiB"};
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return join(std::fixed, std::setprecision(2), amount, " ", kUnits[unit]);
}

OperatorScope::OperatorScope(const char* name) : outer_(operator_name) {
  if (outer_ == nullptr) refresh_planning();
  operator_name = name;
}

OperatorScope::~OperatorScope() { operator_name = outer_; }

const char* current_operator() { return operator_name != nullptr ? operator_name : "hekla"; }

}  // namespace hekla::gpu
