// The elementwise engine: one GLSL function applied at every position of broadcast operands.
#pragma once

#include "gpu/support/fixed_vector.h"
#include "kernels/core/indexing.h"
#include "kernels/core/map_function.h"
#include "kernels/core/scalar.h"
#include "kernels/core/view.h"

namespace hekla::kernels {

// Map({file, "add"}, dtype, output).input(left).input(right).input(Scalar(2)).run()
//
// Tensor inputs are converted to `common`, and the function computes in its value type. Results are
// rounded to `common`, then converted to the outputs' dtypes.
class Map {
 public:
  Map(MapFunction function, DType common, const View& output);

  // A function with several outputs takes a last argument `out Value results[OUTPUTS]`. Outputs
  // have one shape, and come before all inputs.
  Map& output(const View& view);
  // Broadcast to the output's shape.
  Map& input(const View& view);
  Map& input(Scalar scalar);
  // An input that is the sum of each coordinate times its step: {1, 0} gives a matrix's row number.
  Map& counter(const Dims& steps);
  // Gives each element 1, 2 or 4 random words, in the order of the first output's memory. They
  // start at `random_block[random_word]`.
  // With `state`, which holds two 64-bit words, the first is the seed and the second adds to the
  // offset.
  Map& random(uint64_t seed, uint64_t offset, int words, const gpu::Range& state = {});

  void run();

 private:
  enum class Source : uint8_t { Memory, Constant, Counter };
  struct Operand {
    Source source;
    DType dtype;
    gpu::Range range;  // For memory.
    int64_t value;     // A constant's bits, or a counter's start.
  };

  [[nodiscard]] int choose_vector_width(int64_t row_length) const;
  void defer(gpu::Launch& launch, int64_t groups) const;
  void launch(gpu::Device& device, int vector_width, int64_t first_position = 0) const;

  MapFunction function_;
  DType common_;
  View first_output_;
  int outputs_ = 0;
  bool is_in_parts_ = false;
  gpu::FixedVector<Operand, Indexer::kMaxOperands> operands_;
  Indexer indexer_;
  uint64_t random_seed_ = 0;
  uint64_t random_offset_ = 0;
  int random_words_ = 0;
  gpu::Range random_state_;
};

// What a function from this file takes for one element.
double operations_of(std::string_view file);

}  // namespace hekla::kernels
