// Lays out images and weights for the matrix units.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/conv/layout/im2col.h"
#include "kernels/core/view.h"

namespace hekla::kernels {

// The matrix units need vectors of at least this many elements.
inline constexpr int kNarrowestVector = 4;

// The channels that a packed copy has: enough to fill whole vectors.
int64_t packed_channels(int64_t channels);

// About what such a copy takes.
double packing_cycles(const gpu::Capabilities& device, const View& view);

// A grouped view (see im2col.h), which `pack` replaces with a copy that has its channels last.
class Packable {
 public:
  explicit Packable(const View& view) : view_(view) {}

  // The copy has `channels` channels, and those that the original lacks are zero. Only the first
  // call has an effect.
  void pack(int64_t channels);

  [[nodiscard]] const View& view() const { return view_; }

 private:
  View view_;
  std::optional<Temporary> storage_;
};

// Whether an image's patches would reach the matrix units in short pieces.
bool needs_packing(const View& image, const Sweeps& sweeps);
void pack_for_patches(Packable& image, const Sweeps& sweeps);

// A dense (group, item, spatial…, channel) view, seen as a grouped one.
View channels_third(const View& channels_last);
// The sizes of that dense view for a grouped one.
Dims channels_last_sizes(const View& view, int64_t channels);

}  // namespace hekla::kernels
