#include "kernels/scan/nonzero.h"

#include <array>
#include <numeric>

#include "gpu/launch.h"
#include "gpu/transfer.h"
#include "kernels/core/indexing.h"

namespace hekla::kernels {
namespace {

// Enough to fill a large GPU. Each part adds up the counts of those before it, and so does the
// host.
constexpr int64_t kMostParts = 1024;
constexpr int kSlots = 8;
constexpr int64_t kTrip = int64_t{gpu::kDefaultWorkgroupSize} * kSlots;

}  // namespace

Nonzero::Nonzero(const View& input)
    : input_(input),
      part_length_(round_up(divide_up(input.numel(), kMostParts), kTrip)),
      counts_(input.device(), DType::Int64, {divide_up(input.numel(), part_length_)}) {
  launch(nullptr);
}

int64_t Nonzero::count() const {
  std::array<int64_t, kMostParts> counts;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const int64_t parts = counts_.view().numel();
  gpu::download(input_.device(), counts.data(), counts_.view().address, parts * sizeof(int64_t));
  return std::accumulate(counts.begin(), counts.begin() + parts, int64_t{0});
}

void Nonzero::write(const View& coordinates) const {
  if (!coordinates.empty()) launch(&coordinates);
}

void Nonzero::launch(const View* coordinates) const {
  Indexer elements(input_.sizes);
  elements.add(input_.strides).merge();
  const IndexWidth width = IndexWidth::covering({&input_, coordinates ? coordinates : &input_});
  gpu::Launch launch(input_.device(), "kernels/scan/nonzero.glsl");
  launch.define("INPUT", glsl_name(input_.dtype))
      .define("RANK", elements.kernel_rank())
      .define("SLOTS", kSlots)
      .reads(input_);
  width.define(launch);
  coordinates == nullptr ? launch.writes(counts_.view()) : launch.reads(counts_.view());
  width.push(launch, input_.numel());
  width.push(launch, part_length_);
  elements.push(launch, width);
  if (coordinates != nullptr) {
    Indexer shape(input_.sizes);
    launch.define("SHAPE_RANK", shape.kernel_rank()).writes(*coordinates);
    for (const int64_t value : {coordinates->sizes[0], coordinates->sizes[1],
                                coordinates->strides[0], coordinates->strides[1]}) {
      width.push(launch, value);
    }
    shape.push(launch, width);
  }
  launch.computes(counts_.view().numel() * part_length_, 3 * gpu::kOperationsPerAccess);
  launch.dispatch(counts_.view().numel());
}

}  // namespace hekla::kernels
