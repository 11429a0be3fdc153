#include "kernels/conv/winograd/transforms.h"

#include <algorithm>
#include <utility>

#include "gpu/launch.h"
#include "kernels/core/indexing.h"

namespace hekla::kernels::winograd {
namespace {

constexpr int kRank = kColumnDim + 1;

View lay_out(const Dims& sizes, PatchOrder order) {
  View plane{0, DType::Float32, sizes, Dims(kRank, 0)};
  int64_t stride = 1;
  const auto place = [&](std::initializer_list<int> dims) {
    for (const int dim : dims) plane.strides[dim] = std::exchange(stride, stride * sizes[dim]);
    stride = round_up(stride, int64_t{widest_vector(DType::Float32)});
  };
  const auto positions = {kColumnDim, kRowDim, kLayerDim, kItemDim};
  if (order == PatchOrder::ChannelsInside) place({kChannelDim});
  place(positions);
  if (order == PatchOrder::TapsInside) place({kChannelDim});
  place({kGroupDim});
  return plane;
}

// A step of `size` along one dimension.
Dims along(int dim, int64_t size) {
  Dims steps(kRank, 0);
  steps[dim] = size;
  return steps;
}

Dims strides_of(const std::optional<View>& view) { return view ? view->strides : Dims(kRank, 0); }
gpu::Range range_of(const std::optional<View>& view) { return view ? *view : gpu::Range{}; }

bool has_row_vectors(const Patches& patches) {
  const View& view = patches.view;
  int64_t bits = view.sizes[kColumnDim] | static_cast<int64_t>(view.address) / size_of(view.dtype);
  for (int dim = 0; dim < kColumnDim; ++dim) bits |= view.sizes[dim] > 1 ? view.strides[dim] : 0;
  return patches.side == kTileSide && view.strides[kColumnDim] == 1 && bits % kTileSide == 0;
}

}  // namespace

Planes::Planes(gpu::Device& device, const Dims& sizes, PatchOrder order)
    : first_plane_(lay_out(sizes, order)),
      storage_(device, DType::Float32,
               {kPlanes, sizes[kGroupDim] * first_plane_.strides[kGroupDim]}) {
  first_plane_.address = storage_.view().address;
}

View Planes::image() const {
  View image = first_plane_;
  image.sizes[kGroupDim] *= kPlanes;
  image.sizes[kColumnDim] *= image.sizes[kRowDim];
  return image.select(kRowDim, 0);
}

void Planes::load(const Patches& patches) const { transform(patches, true, std::nullopt, {}); }

void Planes::store(const Patches& patches, const std::optional<View>& bias,
                   const gpu::Range& has_nonfinite) const {
  transform(patches, false, bias, has_nonfinite);
}

void Planes::transform(const Patches& patches, bool to_planes, const std::optional<View>& bias,
                       const gpu::Range& has_nonfinite) const {
  const View& view = patches.view;
  const View& planes = storage_.view();
  Dims steps = view.strides;
  for (const int dim : {kRowDim, kColumnDim}) steps[dim] *= kTileSide;
  Indexer indexer(first_plane_.sizes);
  indexer.add(first_plane_.strides).add(steps).add(along(kRowDim, kTileSide));
  indexer.add(along(kColumnDim, kTileSide)).add(strides_of(bias)).sort().merge();
  std::swap(indexer.strides[0], indexer.strides[1]);
  const int64_t overhang =
      (std::abs(patches.first_row) + patches.side) * std::abs(view.strides[kRowDim]);
  const IndexWidth width(std::max(planes.numel(), indexer.largest_index() + 2 * overhang));

  gpu::Launch launch(view.device(), "kernels/conv/winograd/transform.glsl");
  launch.define("ELEMENT", glsl_name(view.dtype))
      .define("SIDE", patches.side)
      .define("TO_PLANES", to_planes)
      .define("ROW_VECTORS", has_row_vectors(patches))
      .define("RANK", indexer.kernel_rank());
  width.define(launch);
  to_planes ? launch.reads(view).writes(planes) : launch.writes(view).reads(planes);
  launch.reads(range_of(bias)).writes(has_nonfinite);
  for (const int64_t value : {indexer.count(), planes.strides[0], patches.first_row,
                              patches.first_column, view.sizes[kRowDim], view.sizes[kColumnDim],
                              view.strides[kRowDim], view.strides[kColumnDim]}) {
    width.push(launch, value);
  }
  indexer.push(launch, width);
  launch.computes(indexer.count() * kPlanes, 3 * gpu::kOperationsPerAccess);
  launch.dispatch(divide_up(indexer.count(), gpu::kDefaultWorkgroupSize));
}

void repair(const View& output, const View& image, const Sweeps& sweeps, const View& weight,
            const std::optional<View>& bias, const gpu::Range& has_nonfinite) {
  constexpr int64_t kItems = 8;
  Dims in_image = along(kGroupDim, image.strides[kGroupDim]);
  in_image[kItemDim] = image.strides[kItemDim];
  Dims in_weight = along(kGroupDim, weight.strides[kGroupDim]);
  in_weight[kChannelDim] = weight.strides[kItemDim];
  Indexer indexer(output.sizes);
  indexer.add(output.strides).add(in_image).add(in_weight).add(strides_of(bias));
  for (int axis = 0; axis < 3; ++axis) indexer.add(along(kLayerDim + axis, sweeps[axis].stride));
  indexer.sort().merge();
  const IndexWidth width = IndexWidth::covering({&output, &image, &weight});

  gpu::Launch launch(output.device(), "kernels/conv/winograd/repair.glsl");
  launch.define("ELEMENT", glsl_name(output.dtype))
      .define("ITEMS", kItems)
      .define("RANK", indexer.kernel_rank());
  width.define(launch);
  launch.writes(output).reads(image).reads(weight).reads(range_of(bias)).reads(has_nonfinite);
  for (const int64_t value : {output.numel(), sweeps[0].taps, image.sizes[kChannelDim],
                              image.strides[kChannelDim], weight.strides[kChannelDim]}) {
    width.push(launch, value);
  }
  for (int axis = 0; axis < 3; ++axis) {
    const int dim = kLayerDim + axis;
    for (const int64_t value : {image.sizes[dim], sweeps[axis].first, sweeps[axis].dilation,
                                image.strides[dim], weight.strides[dim]}) {
      width.push(launch, value);
    }
  }
  indexer.push(launch, width);
  launch.computes(output.numel(), gpu::kOperationsPerAccess);
  launch.dispatch(divide_up(output.numel(), kItems * gpu::kDefaultWorkgroupSize));
}

}  // namespace hekla::kernels::winograd
