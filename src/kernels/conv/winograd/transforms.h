// The launches of transform.glsl and repair.glsl. Views are grouped, and have three spatial
// dimensions.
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

// The transformed tiles of a tensor, in float32.
class Planes {
 public:
  // `sizes` count tiles along the last two dimensions. Transforms are quickest where the order
  // follows the tensor's memory.
  Planes(gpu::Device& device, const Dims& sizes, PatchOrder order);

  // As one image: its groups are those of each plane in turn, and a layer is one row of tiles.
  [[nodiscard]] View image() const;

  void load(const Patches& patches) const;
  // `bias` has the shape of the view.
  void store(const Patches& patches, const std::optional<View>& bias = std::nullopt,
             const gpu::Range& has_nonfinite = {}) const;

 private:
  void transform(const Patches& patches, bool to_planes, const std::optional<View>& bias,
                 const gpu::Range& has_nonfinite) const;

  View first_plane_;
  Temporary storage_;
};

void repair(const View& output, const View& image, const Sweeps& sweeps, const View& weight,
            const std::optional<View>& bias, const gpu::Range& has_nonfinite);

}  // namespace hekla::kernels::winograd
