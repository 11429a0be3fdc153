// A run of a trace's operations: which of their elements each position of a space needs.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/fusion/space.h"
#include "kernels/fusion/trace.h"

namespace hekla::kernels::fusion {

// An element of one of the trace's operands, as the bits that memory would hold.
struct Value {
  enum class Origin : uint8_t {
    Load,      // At `access`.
    Constant,  // These three have no bits.
    Absent,
    Counter,  // The offset of `access` itself.
    Map,      // The function of the operand's operation. It has an argument for each input.
    Choice,   // The first argument within the box of `access`, and elsewhere the second.
    Own,      // The producer's result.
    Result,   // One that the reduction has for the slice.
    Rewrite,  // The reduction's output. It has an argument for each input.
  };

  Origin origin;
  int operand;
  gpu::FixedVector<int16_t, 12> arguments;
  Access access;

  bool operator==(const Value&) const = default;
};

struct Store {
  int operand;
  int value;
  Access access;
  bool is_for_slice;  // It takes place once for each slice.
};

struct Chain {
  Space space;
  int anchor = kNone;         // The reduction or the producer, if there is one.
  std::vector<Value> values;  // Each comes after its arguments.
  std::vector<int> items;     // The reduction's early inputs.
  std::vector<Store> stores;
  std::optional<Prologue> prologue;
  int vector_width = 1;  // Along the innermost dimension.
};

// The operations from `first` up to `end`, if they can be one kernel. It stores what is needed
// after them. Operands that share memory may still rule it out: see kernel.h.
std::optional<Chain> make_chain(const Trace& trace, int first, int end,
                                std::optional<Prologue> prologue = {});

// How many elements of an access one load or store can move.
int alignment_of(const Operand& operand, const Access& access);

// An estimate of its time, in the bytes that the device would move meanwhile.
double cost_of(const Trace& trace, const Chain& chain);
// For each position.
double operations_of(const Trace& trace, const Chain& chain);

}  // namespace hekla::kernels::fusion
