#include "kernels/loss/ctc.h"

#include "gpu/launch.h"

namespace hekla::kernels {
namespace {

// Three exponentials and a logarithm.
constexpr double kOperationsPerCell = 100;

}  // namespace

void ctc_sums(const Lattice& lattice, const std::optional<View>& losses) {
  const View& cells = lattice.cells;
  if (cells.sizes[0] == 0) return;
  gpu::Launch launch(lattice.lengths.device(), "kernels/loss/ctc.glsl");
  launch.define("TYPE", glsl_name(cells.dtype))
      .define("IS_BACKWARD", !losses)
      .writes(cells)
      .reads(lattice.labels)
      .reads(lattice.lengths)
      .writes(losses ? *losses : gpu::Range{});
  for (const int64_t size : cells.sizes) launch.push(size);
  launch.computes(kOperationsPerCell * static_cast<double>(cells.numel())).dispatch(cells.sizes[0]);
}

}  // namespace hekla::kernels
