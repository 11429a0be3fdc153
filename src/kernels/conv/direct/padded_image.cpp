#include "kernels/conv/direct/padded_image.h"

#include <algorithm>
#include <cstdlib>

namespace hekla::kernels {
namespace {

constexpr int64_t kReach = kDirectTaps - 1;

Sweep forwards(Sweep sweep) {
  if (sweep.dilation < 0) sweep.first -= kReach;
  return sweep;
}

// The padding after one line can serve as the padding before the next.
int64_t period_of(const Sweep& sweep, int64_t size) {
  const int64_t trailing = sweep.first + sweep.positions + kReach - size;
  return sweep.positions + kReach -
         std::clamp<int64_t>(std::min(-sweep.first, trailing), 0, kReach);
}

Axis pixels_in_item(const View& image) {
  Axis pixels;
  for (int dim = kFirstSpatialDim; dim < image.rank(); ++dim) {
    pixels.add({image.sizes[dim], image.strides[dim]});
  }
  return pixels;
}

}  // namespace

bool suits_direct(const View& weight, const Sweeps& sweeps) {
  if (sweeps.size() < 2 || size_of(weight.dtype) != 2 || weight.sizes[kGroupDim] != 1 ||
      weight.sizes[kChannelDim] % kBlockChannels != 0) {
    return false;
  }
  return std::all_of(sweeps.end() - 2, sweeps.end(), [&](const Sweep& sweep) {
    return sweep.taps == kDirectTaps && sweep.stride == 1 && std::abs(sweep.dilation) == 1 &&
           sweep.dilation == sweeps.back().dilation;
  });
}

PaddedImage::PaddedImage(const View& image, const Sweeps& sweeps, int64_t margin)
    : rows_(forwards(sweeps[sweeps.size() - 2])),
      columns_(forwards(sweeps.back())),
      is_mirrored_(sweeps.back().dilation < 0) {
  if (sweeps.size() == 3) layers_ = sweeps[0];
  std::copy_backward(image.sizes.begin() + kFirstSpatialDim, image.sizes.end(), sizes_.end());
  const int64_t widest = (margin - kReach) / kReach;
  pitch_ = period_of(columns_, sizes_[2]);
  strips_ = pitch_ <= widest ? 1 : divide_up(columns_.positions, widest - kReach);
  strip_width_ = divide_up(columns_.positions, strips_);
  if (strips_ > 1) pitch_ = strip_width_ + kReach;
  height_ = period_of(rows_, sizes_[1]);
  positions_ = image.sizes[kItemDim] * layers_.positions * strips_ * height_ * pitch_;
}

void PaddedImage::push(gpu::Launch& launch, IndexWidth width) const {
  launch.define("MIRRORED", is_mirrored_);
  for (const int64_t count : {pitch_, height_, strips_, layers_.positions}) {
    width.push_divisor(launch, count);
  }
  for (const int64_t value :
       {positions_, strip_width_, rows_.positions, columns_.positions, sizes_[0], sizes_[1],
        sizes_[2], layers_.first, rows_.first, columns_.first, layers_.stride, layers_.dilation}) {
    width.push(launch, value);
  }
}

bool is_readable(const View& image) {
  return pixels_in_item(image).rank() == 1 &&
         pixels_of(image).row_vector_width(kHalfVectorWidth) == kHalfVectorWidth;
}

double copying_cycles(const View& image) {
  return is_readable(image) ? 0 : packing_cycles(image.device().capabilities(), image);
}

Source::Source(const View& image)
    : blocks_(grouped(image.select(kGroupDim, 0), 1, image.sizes[kChannelDim] / kBlockChannels)) {
  if (!is_readable(image)) blocks_.pack(kBlockChannels);
}

void Source::push(gpu::Launch& launch, IndexWidth width) const {
  const View& blocks = view();
  for (const int64_t stride : {blocks.strides[kItemDim], pixels_in_item(blocks).innermost().stride,
                               blocks.strides[kGroupDim]}) {
    width.push(launch, stride);
  }
}

}  // namespace hekla::kernels
