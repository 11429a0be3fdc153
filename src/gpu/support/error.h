// How every layer below PyTorch reports a failure.
#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>

namespace hekla::gpu {

// A fault is raised after the call that caused it has returned.
enum class ErrorKind : uint8_t { Runtime, Value, Fault, OutOfMemory, NotImplemented };

// What `raise` throws until a host framework installs a thrower of its own.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

using Thrower = void (*)(ErrorKind, const std::string&);
void set_thrower(Thrower thrower);

[[noreturn]] void raise_message(ErrorKind kind, const std::string& message);

template <class... Parts>
std::string join(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] [[gnu::cold]] void raise(ErrorKind kind, const Parts&... parts) {
  raise_message(kind, join(parts...));
}

// "1.50 GiB"
std::string format_bytes(uint64_t bytes);

// Names the operator that this thread is running, for errors and profiles. `name` is a literal.
class OperatorScope {
 public:
  explicit OperatorScope(const char* name);
  ~OperatorScope();
  OperatorScope(const OperatorScope&) = delete;
  OperatorScope& operator=(const OperatorScope&) = delete;

 private:
  const char* outer_;
};

const char* current_operator();

}  // namespace hekla::gpu
