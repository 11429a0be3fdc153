// Recursive filters, and the alignment of a transcript with its recording.
#pragma once

#include <cstdint>

#include "kernels/core/view.h"

namespace hekla::kernels {

// All are contiguous, in float32 or float64. `output` is (batch, channel, order + samples), and
// begins with the filter's history. Each later element becomes its input, less the `order` before
// it times `feedback`, which is (channel, order) from the oldest.
void filter_recursively(const View& output, const View& input, const View& feedback);

// Viterbi's algorithm over CTC's states, which are blanks and tokens in turn. `scores` is (frame,
// state), in float32 or float64, and is overwritten. `labels` has each state's, and `path` gets one
// for each frame, both in int64. All are contiguous.
void align(const View& path, const View& scores, const View& labels);

}  // namespace hekla::kernels
