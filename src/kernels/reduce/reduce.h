// The reduce engine: sums up each slice of a tensor, and may then rewrite the slice's elements.
//
// A slice is the elements that differ only along the reduced axes. reductions.h has the plain
// reductions; softmax and the normalisations are functions of this engine too.
#pragma once

#include <optional>

#include "gpu/support/fixed_vector.h"
#include "kernels/core/indexing.h"
#include "kernels/core/map_function.h"
#include "kernels/core/scalar.h"
#include "kernels/core/view.h"
#include "kernels/reduce/axes.h"
#include "kernels/reduce/tiling.h"

namespace hekla::kernels {

using OptionalView = std::optional<View>;

// The part of a GLSL file that the macro `name` selects. slices.glsl says what it must define.
struct ReduceFunction {
  const char* file;
  const char* name;
  // The number of fields in its State. With none it only rewrites elements, from given values.
  int fields = 1;
  // It looks at positions, so a slice's dimensions must keep their order.
  bool tracks_position = false;
  // It defines NEUTRAL, which changes no state, so dense slices are read in vectors at any offset.
  bool has_neutral = false;
  bool is_heavy = false;  // See Workload.
  int operations = 16;    // For each element, with its loads and their addresses.
};

// Reduce(function, dtype, input, Axes::only(1)).result(sums).run()
//
// Operands are numbered as they are added, which must be in the order of the members below. The
// constructor's input is the first. Inputs are converted to `common`.
class Reduce {
 public:
  Reduce(const ReduceFunction& function, DType common, const View& input, Axes axes);

  // These have a value for each element, and are broadcast to the first input's shape.
  Reduce& input(const OptionalView& view);
  // An input that only the rewriting reads.
  Reduce& late_input(const OptionalView& view);
  // Without one, elements are not rewritten.
  Reduce& output(const OptionalView& view);

  // These have a value for each slice, with the reduced axes either kept or dropped. The function
  // may read a result too.
  Reduce& given(const OptionalView& view);
  Reduce& result(const OptionalView& view);

  Reduce& scalar(Scalar value);

  // For a function without a state: the map function that gives the same bits. It takes the input,
  // what is given and the scalars. `defaults` stand for what is not given.
  Reduce& same_as(MapFunction function, std::initializer_list<double> defaults);

  void run();

 private:
  // The SOURCE values of reduce.glsl.
  enum class Source : uint8_t { Elements, States, Nothing };
  // One launch. States that are stored take the place of results.
  struct Stage {
    Source source;
    gpu::Range states_read;
    int64_t parts_read;
    gpu::Range states_written;
    bool rewrites;
  };
  struct Operand {
    gpu::Range range;
    DType dtype;
    bool is_present;
    bool is_written;
  };

  void add(const View* view, const Dims& strides, bool is_written);
  Reduce& add_elementwise(const View* view, bool is_written);
  Reduce& add_per_slice(const OptionalView& view, bool is_written);
  [[nodiscard]] int element_operands() const { return static_cast<int>(reduced_.strides.size()); }
  [[nodiscard]] Workload workload() const;
  [[nodiscard]] int ragged_width() const;
  [[nodiscard]] int64_t state_bytes(IndexWidth width) const;
  void launch(const Stage& stage, const Tiling& tiling, IndexWidth width) const;
  void defer(gpu::Launch& launch, const Tiling& tiling) const;

  ReduceFunction function_;
  DType common_;
  Dims sizes_;
  Axes axes_;
  gpu::Device* device_ = nullptr;
  gpu::FixedVector<Operand, Indexer::kMaxOperands> operands_;
  gpu::FixedVector<uint64_t, 4> scalars_;
  MapFunction map_{};
  gpu::FixedVector<double, 4> defaults_;
  int early_inputs_ = 0;
  int inputs_ = 0;
  bool rewrites_ = false;
  bool is_ragged_ = false;
  Indexer kept_;     // Every operand's strides from slice to slice.
  Indexer reduced_;  // The inputs' and the output's strides within a slice.
};

}  // namespace hekla::kernels
