// The launches of transform.glsl. Views are grouped, and have three spatial dimensions.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/conv/layout/im2col.h"

namespace hekla::kernels::winograd {

inline constexpr int kLayerDim = kFirstSpatialDim;
inline constexpr int kRowDim = kFirstSpatialDim + 1;
inline constexpr int kColumnDim = kFirstSpatialDim + 2;
inline constexpr int64_t kTileSide = 4;
inline constexpr int64_t kPlanes = 36;

// Patches that begin a tile apart, from the first row and column of `view`, which may be negative.
struct Patches {
  View view;
  int side;
  int64_t first_row = 0;
  int64_t first_column = 0;
};

// What a convolution's result is made of. Tiles that are not finite are summed again from this.
struct Factors {
  View image;
  Sweeps sweeps;
  View weight;
  std::optional<View> bias;  // With the result's shape.
};

// The transformed tiles of a tensor, in float32.
class Planes {
 public:
  // `sizes` count tiles along the last two dimensions. Transforms are quickest where the order
  // follows the tensor's memory.
  Planes(gpu::Device& device, const Dims& sizes, PatchOrder order);

  // As one image: its groups are those of each plane in turn, and a layer is one row of tiles.
  [[nodiscard]] View image() const;

  void load(const Patches& patches) const { transform(patches, true, nullptr); }
  // `factors` are given if the patches are a convolution's result.
  void store(const Patches& patches, const Factors* factors = nullptr) const {
    transform(patches, false, factors);
  }

 private:
  void transform(const Patches& patches, bool to_planes, const Factors* factors) const;

  View first_plane_;
  Temporary storage_;
};

}  // namespace hekla::kernels::winograd
