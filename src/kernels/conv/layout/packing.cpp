#include "kernels/conv/layout/packing.h"

#include <algorithm>
#include <bit>

#include "gpu/launch.h"
#include "kernels/conv/layout/im2col.h"
#include "kernels/gemm/axis.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/plan.h"

namespace hekla::kernels {
namespace {

// Threads that write neighbouring vectors of one position: enough for whole sectors, and few enough
// that their neighbours across positions read whole sectors too.
constexpr int64_t kMostChannelThreads = 8;

}  // namespace

int64_t packed_channels(int64_t channels) {
  if (channels >= kHalfVectorWidth) return round_up(channels, kHalfVectorWidth);
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(channels)));
}

bool needs_packing(const View& image, const Sweeps& sweeps) {
  const int vector_width =
      patches_of(image, sweeps, natural_order(image)).vector_width(kNarrowestVector);
  return vector_width <
         std::min<int64_t>(kNarrowestVector, packed_channels(image.sizes[kChannelDim]));
}

void pack_for_patches(Packable& image, const Sweeps& sweeps) {
  if (needs_packing(image.view(), sweeps))
    image.pack(packed_channels(image.view().sizes[kChannelDim]));
}

double packing_cycles(const gpu::Capabilities& device, const View& view) {
  constexpr double kLaunches = 1.86;  // It is a short kernel, and waits for memory twice.
  const auto bytes = static_cast<double>(view.numel() * size_of(view.dtype));
  return kLaunches * device.costs.launch_cycles + moving_cycles(device, 2 * bytes);
}

Dims channels_last_sizes(const View& view, int64_t channels) {
  Dims sizes = view.sizes;
  sizes.erase(kChannelDim);
  sizes.push_back(channels);
  return sizes;
}

View channels_third(const View& channels_last) {
  View view = channels_last;
  std::rotate(view.sizes.begin() + kChannelDim, view.sizes.end() - 1, view.sizes.end());
  std::rotate(view.strides.begin() + kChannelDim, view.strides.end() - 1, view.strides.end());
  return view;
}

void Packable::pack(int64_t channels) {
  if (storage_) return;
  const View source = view_;
  storage_.emplace(source.device(), source.dtype, channels_last_sizes(source, channels));
  view_ = channels_third(storage_->view());

  Axis positions;
  for (int dim = 0; dim < source.rank(); ++dim) {
    if (dim != kChannelDim) positions.add({source.sizes[dim], source.strides[dim]});
  }
  const Axis source_channels(source.sizes[kChannelDim], source.strides[kChannelDim]);
  // A thread that has a position to itself writes side by side with its neighbours only if it takes
  // few positions.
  const int64_t widest = widest_vector(source.dtype);
  int position_width =
      Matrices(source, {}, source_channels, positions)
          .row_vector_width(static_cast<int>(channels > widest ? widest : widest / 4));
  while (positions.size() % position_width != 0) position_width /= 2;
  const int64_t channel_width = std::min(widest, channels & -channels);
  const int64_t channel_vectors = channels / channel_width;
  const auto channel_threads = static_cast<int64_t>(
      std::bit_ceil(static_cast<uint64_t>(std::min(channel_vectors, kMostChannelThreads))));
  const int64_t channel_groups = divide_up(channel_vectors, channel_threads);

  const IndexWidth width = IndexWidth::covering({&source, &view_});
  gpu::Launch launch(source.device(), "kernels/conv/layout/pack.glsl");
  launch.define("BITS", glsl_name(source.as_bits().dtype))
      .define("RANK", positions.rank())
      .define("POSITION_WIDTH", position_width)
      .define("CHANNEL_WIDTH", channel_width)
      .writes(view_)
      .reads(source);
  width.define(launch);
  for (const int64_t value :
       {positions.size(), channels, source.sizes[kChannelDim], source.strides[kChannelDim]}) {
    width.push(launch, value);
  }
  positions.push(launch, width);
  width.push_divisor(launch, channel_groups);
  launch.push(static_cast<uint32_t>(std::countr_zero(static_cast<uint64_t>(channel_threads))));
  launch.computes(positions.size() * channel_groups * channel_threads,
                  4 * gpu::kOperationsPerAccess);
  launch.dispatch(channel_groups * divide_up(positions.size() / position_width * channel_threads,
                                             gpu::kDefaultWorkgroupSize));
}

}  // namespace hekla::kernels
