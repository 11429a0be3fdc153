// What the direct kernels share. The host half of padded_image.glsl, which describes the padded.
#pragma once

#include <array>
#include <cstdint>

#include "gpu/launch.h"
#include "kernels/conv/layout/im2col.h"
#include "kernels/conv/layout/packing.h"
#include "kernels/core/indexing.h"

namespace hekla::kernels {

inline constexpr int64_t kDirectTaps = 3;  // Along each of the last two axes.
inline constexpr int64_t kBlockChannels = 16;

// Whether the kernels take this grouped weight with these sweeps.
bool suits_direct(const View& weight, const Sweeps& sweeps);

class PaddedImage {
 public:
  // `margin` is how many positions a tile may read beyond its own.
  PaddedImage(const View& image, const Sweeps& sweeps, int64_t margin);

  [[nodiscard]] int64_t positions() const { return positions_; }
  [[nodiscard]] int64_t layer_taps() const { return layers_.taps; }
  // Defines MIRRORED and appends the struct PaddedImage.
  void push(gpu::Launch& launch, IndexWidth width) const;

 private:
  Sweep layers_{1, 1, 1, 1, 0};
  Sweep rows_;
  Sweep columns_;
  bool is_mirrored_;
  std::array<int64_t, 3> sizes_{1, 1, 1};
  int64_t strips_;
  int64_t strip_width_;
  int64_t pitch_;
  int64_t height_;
  int64_t positions_;
};

// Whether the kernels can read a grouped image without a copy. Reading PyTorch's default format by
// elements is slower than the copy.
bool is_readable(const View& image);
// What that copy takes, if there is one.
double copying_cycles(const View& image);

// An image as a kernel reads it: in place, or from a copy in blocks of channels.
class Source {
 public:
  explicit Source(const View& image);

  [[nodiscard]] const View& view() const { return blocks_.view(); }
  // Appends the struct Strides.
  void push(gpu::Launch& launch, IndexWidth width) const;

 private:
  Packable blocks_;
};

}  // namespace hekla::kernels
