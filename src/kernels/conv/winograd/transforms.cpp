#include "kernels/conv/winograd/transforms.h"

#include <algorithm>
#include <utility>

#include "gpu/launch.h"
#include "kernels/core/indexing.h"
#include "kernels/fusion/defer.h"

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

// The last four operands of transform.glsl's indexer.
void add_operands(Indexer& indexer, const Factors& factors) {
  Dims in_image = along(kGroupDim, factors.image.strides[kGroupDim]);
  in_image[kItemDim] = factors.image.strides[kItemDim];
  Dims in_weight = along(kGroupDim, factors.weight.strides[kGroupDim]);
  in_weight[kChannelDim] = factors.weight.strides[kItemDim];
  indexer.add(factors.bias ? factors.bias->strides : Dims(kRank, 0)).add(in_image).add(in_weight);
  indexer.add(along(kLayerDim, factors.sweeps[0].stride));
}

// The bias, and repair.glsl's struct.
void push(gpu::Launch& launch, IndexWidth width, const Factors& factors) {
  const auto& [image, sweeps, weight, bias] = factors;
  launch.reads(bias ? gpu::Range(*bias) : gpu::Range{}).reads(image).reads(weight);
  for (const int64_t value : {sweeps[0].taps, image.sizes[kChannelDim], image.strides[kChannelDim],
                              weight.strides[kChannelDim]}) {
    width.push(launch, value);
  }
  for (int axis = 0; axis < 3; ++axis) {
    const int dim = kLayerDim + axis;
    for (const int64_t value : {image.sizes[dim], sweeps[axis].first, sweeps[axis].dilation,
                                image.strides[dim], weight.strides[dim]}) {
      width.push(launch, value);
    }
  }
  width.push(launch, 0);
}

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

void Planes::transform(const Patches& patches, bool to_planes, const Factors* factors) const {
  const View& view = patches.view;
  const View& planes = storage_.view();
  Dims steps = view.strides;
  for (const int dim : {kRowDim, kColumnDim}) steps[dim] *= kTileSide;
  Indexer indexer(first_plane_.sizes);
  indexer.add(first_plane_.strides).add(steps).add(along(kRowDim, kTileSide));
  indexer.add(along(kColumnDim, kTileSide));
  if (factors != nullptr) add_operands(indexer, *factors);
  indexer.sort().merge();
  std::swap(indexer.strides[0], indexer.strides[1]);
  const int64_t overhang =
      (std::abs(patches.first_row) + patches.side) * std::abs(view.strides[kRowDim]);
  const int64_t summed =
      factors != nullptr ? std::max(factors->image.extent(), factors->weight.extent()) : 0;
  const IndexWidth width(
      std::max({planes.numel(), indexer.largest_index() + 2 * overhang, summed}));

  gpu::Launch launch(view.device(), "kernels/conv/winograd/transform.glsl");
  launch.define("ELEMENT", glsl_name(view.dtype))
      .define("SIDE", patches.side)
      .define("TO_PLANES", to_planes)
      .define("IS_RESULT", factors != nullptr)
      .define("ROW_VECTORS", has_row_vectors(patches))
      .define("RANK", indexer.kernel_rank());
  width.define(launch);
  to_planes ? launch.reads(view).writes(planes) : launch.writes(view).reads(planes);
  if (factors != nullptr) push(launch, width, *factors);
  for (const int64_t value : {indexer.count(), planes.strides[0], patches.first_row,
                              patches.first_column, view.sizes[kRowDim], view.sizes[kColumnDim],
                              view.strides[kRowDim], view.strides[kColumnDim]}) {
    width.push(launch, value);
  }
  indexer.push(launch, width);
  launch.computes(indexer.count() * kPlanes, 3 * gpu::kOperationsPerAccess);
  const int64_t groups = divide_up(indexer.count(), gpu::kDefaultWorkgroupSize);
  if (factors == nullptr) {
    launch.dispatch(groups);
    return;
  }
  fusion::dispatch_producer(launch, groups, view, view.dtype, view.numel(),
                            has_row_vectors(patches) ? kTileSide : 1, /*takes_generated=*/true);
}

}  // namespace hekla::kernels::winograd
