// Finds which values are alike, and which offsets consecutive, along a thread's run of elements.
//
// A run starts at a multiple of its length. What holds for one length holds for its divisors, so a
// launch may shorten the runs until they divide the dynamic parameters that are `conditions`.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "kernels/codegen/graph.h"

namespace hekla::kernels::codegen {

inline constexpr int kWidestRun = 8;

// The numbers of parameters.
using Conditions = std::set<int64_t>;

// A load or a store.
struct Access {
  int operand;
  DType dtype;
  const Value* index;
  const Value* mask;
};
Access access_of(const Value* load);
Access access_of(const Effect& store);

// A number times some parameters.
struct Product {
  std::multiset<int64_t> parameters;
  int64_t factor = 1;

  auto operator<=>(const Product&) const = default;
};

class Vectorisation {
 public:
  Vectorisation(const Graph& graph, uint8_t axis, int width);
  // The direction and the length that leave the least to single loads and stores.
  static Vectorisation best_for(const Graph& graph);

  [[nodiscard]] uint8_t axis() const { return axis_; }
  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] const std::vector<Access>& accesses() const { return accesses_; }

  [[nodiscard]] bool is_uniform(const Value* value) const;
  // Whether it counts up from a multiple of the run's length.
  [[nodiscard]] bool is_run(const Value* value) const;
  // Whether the access moves whole vectors.
  [[nodiscard]] bool is_run(const Access& access) const;
  // For all that is taken to be uniform or a run.
  [[nodiscard]] Conditions conditions() const;

  // The indices of the accesses that each component makes for itself.
  [[nodiscard]] Values scattered() const;
  // How far apart along x the neighbouring elements of any transposed operand are.
  [[nodiscard]] std::optional<Product> row_length() const;

 private:
  // How a value changes along a run, provided that the runs divide `conditions`.
  struct Course {
    int step;
    Conditions conditions;
  };

  [[nodiscard]] std::optional<Course> course_of(const Value* value) const;
  [[nodiscard]] std::optional<Conditions> alignment(const Value* value, int multiple) const;
  [[nodiscard]] std::optional<Conditions> counts_up(const Value* value, int multiple) const;
  [[nodiscard]] std::optional<Conditions> moves_vectors(const Access& access) const;

  const Graph* graph_;
  uint8_t axis_;
  int width_;
  std::map<const Value*, std::optional<Course>> courses_;
  std::vector<Access> accesses_;
};

// Whether one of the operands that span the kernel's axes is dense along this one.
bool is_dense(const Graph& graph, uint8_t axis);

}  // namespace hekla::kernels::codegen
