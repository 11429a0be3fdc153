// The gather and scatter engine: the places in a table that tensors of indices select.
#pragma once

#include <memory>
#include <vector>

#include "gpu/support/fixed_vector.h"
#include "kernels/core/indexing.h"
#include "kernels/core/view.h"

namespace hekla::kernels {

// The ACTION values of combine.glsl. Those up to Maximum are the ways to scatter.
enum class Action : uint8_t { Replace, Sum, Product, Minimum, Maximum, Gather, Locate };

// What a negative index means.
enum class Negatives : uint8_t { AreFaults, CountFromEnd };

// Whether a scatter must give the same bits on every run. Then the last replacement stays.
enum class Sequence : uint8_t { Any, Fixed };

// A place for each position of a shape. An index out of range is reported. A scatter skips its
// position, and a gather gives zero there.
class Lookup {
 public:
  // `table` has the shape of the positions, and gives each one's place before any index is added.
  // Its strides are not negative.
  Lookup(const View& table, Negatives negatives) : table_(table), negatives_(negatives) {}

  // Adds `stride` elements for each step of an index below `size`. `indices` has the shape of the
  // positions, or of their first dimensions. All of them have one dtype: Int32 or Int64.
  Lookup& choose(const View& indices, int64_t size, int64_t stride);

  // The elements from the table's address to just past its last place.
  [[nodiscard]] int64_t extent() const;

  // The operand has the shape of the positions and the table's dtype.
  void gather(const View& output) const;
  void scatter(const View& values, Action action, Sequence sequence) const;

 private:
  struct Choice {
    View indices;
    int64_t size;
    int64_t stride;
  };

  [[nodiscard]] View whole_table() const;
  [[nodiscard]] View all_places() const;
  [[nodiscard]] bool is_slice(int dim) const;
  // The most elements that can move as one vector along the innermost dimension of `indexer`, whose
  // operands are `dense`, the table and any indices. The result also divides `multiples`.
  [[nodiscard]] int64_t choose_vector_width(const Indexer& indexer, const View& dense,
                                            int64_t multiples = 0) const;

  // Runs lookup.glsl over the positions of `dense`, which may be narrowed along slices.
  void launch(Action action, const View& dense, const View& table) const;
  bool try_atomics(const View& values, Action action, Sequence sequence) const;
  void scatter_sorted(const View& values, Action action) const;

  View table_;
  Negatives negatives_;
  gpu::FixedVector<Choice, Indexer::kMaxOperands - 2> choices_;
  std::vector<std::unique_ptr<Temporary>> merged_choices_;
};

}  // namespace hekla::kernels
