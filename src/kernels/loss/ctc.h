// The sums over alignments behind the connectionist temporal classification (CTC) loss.
#pragma once

#include <optional>

#include "kernels/core/view.h"

namespace hekla::kernels {

// All are contiguous. A sample with L labels has 2L + 1 states, of which the even ones are blanks.
struct Lattice {
  View cells;    // (sample, frame, state): each state's log-probability in each frame.
  View labels;   // (sample, state), Int64.
  View lengths;  // (2, sample), Int64: the frames, then the labels, that are in use.
};

// Replaces each cell with the log-probability of all paths from the first frame to it, and gives
// each sample's loss. Without `losses`, the paths are those from it to the last frame. Cells that
// are not in use become minus infinity.
void ctc_sums(const Lattice& lattice, const std::optional<View>& losses);

}  // namespace hekla::kernels
