#include "gpu/faults.h"

#include <cstring>
#include <utility>

namespace hekla::gpu {
namespace {

// The kinds are those of gpu/parameters.glsl.
Fault describe(uint64_t kind, int64_t value, uint64_t limit) {
  switch (kind) {
    case 1:
      return {ErrorKind::Index, join("index ", value, " is out of bounds (out of range) for a ",
                                     "dimension with size ", limit, ".")};
    case 2:
      return {ErrorKind::Index,
              join("Target ", value, " is out of bounds: there are ", limit, " classes.")};
    case 3:
      return {ErrorKind::Runtime, "ZeroDivisionError: an integer was divided by zero."};
    case 4:
      return {ErrorKind::Runtime, join("a count can not be negative, but one is ", value, ".")};
    case 5:
      return {ErrorKind::Runtime,
              join("the data gives a size of ", value, ", but there is room for ", limit, ".")};
    case 6:
      return {ErrorKind::Runtime, "a probability or weight is negative, too large or NaN."};
    case 7:
      return {ErrorKind::Runtime, "an input's value fails the operator's check."};
    default:
      return {ErrorKind::Runtime,
              "this old lavapipe ended a loop after 65,535 iterations, so the result is wrong. "
              "Install Mesa 26 or later, or use a GPU."};
  }
}

}  // namespace

Faults::Faults(const Context& context)
    : history_(context.history), record_(context.create_buffer(256, MemoryKind::Host)) {
  std::memset(record_->mapped, 0, record_->bytes);
}

void Faults::collect() {
  auto* words = reinterpret_cast<volatile uint64_t*>(record_->mapped);
  const uint64_t rest = words[1];
  if (rest == 0) return;
  if (!pending_) {
    pending_ = describe(rest & 0xff, static_cast<int64_t>(words[0]), rest >> 24);
    pending_->message = join(history_.operator_of((rest >> 8) & 0xffff), ": ", pending_->message,
                             " Kernels run after their call returns; with HEKLA_SYNC=1 this is "
                             "raised at the call.");
  }
  words[1] = 0;
}

bool Faults::is_pending() {
  collect();
  return pending_.has_value();
}

std::optional<Fault> Faults::take() {
  collect();
  return std::exchange(pending_, std::nullopt);
}

}  // namespace hekla::gpu
