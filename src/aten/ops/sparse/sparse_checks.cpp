#include "aten/ops/sparse/sparse_checks.h"

#include <ATen/SparseCsrTensorUtils.h>

#include "aten/core/operands.h"
#include "gpu/support/error.h"
#include "kernels/elementwise/elementwise.h"

namespace hekla::aten {
namespace {

using kernels::View;

// A map over int64 with the shape of `model`, whose results are not used.
void run_check(const char* name, const View& model, const auto& add_inputs) {
  if (model.empty()) return;
  const kernels::Temporary unused(model.device(), kernels::DType::Bool, model.sizes);
  kernels::Map map({"kernels/gather/check_indices.glsl", name}, kernels::DType::Int64,
                   unused.view());
  add_inputs(map.input(model)).run();
}

void check_below(const View& indices, int64_t size) {
  run_check("check_index", indices, [&](kernels::Map& map) -> auto& { return map.input(size); });
}

void check_compressed(const at::Tensor& tensor) {
  const auto [starts, plain] = at::sparse_csr::getCompressedPlainIndices(tensor);
  const at::Tensor values = at::sparse_csr::get_sparse_csr_impl(tensor)->values();
  const int last = static_cast<int>(starts.dim()) - 1;
  const bool has_blocks = tensor.layout() == at::kSparseBsr || tensor.layout() == at::kSparseBsc;
  const int major = tensor.layout() == at::kSparseCsr || tensor.layout() == at::kSparseBsr ? 0 : 1;
  const auto count_along = [&](int dim) {
    return tensor.size(last + dim) /
           (has_blocks ? std::max<int64_t>(values.size(last + 1 + dim), 1) : 1);
  };
  const int64_t lines = count_along(major);
  const int64_t entries = plain.size(-1);
  TORCH_CHECK(starts.size(-1) == lines + 1 && values.size(last) == entries, gpu::current_operator(),
              ": a ", tensor.layout(), " tensor of size ", tensor.sizes(), " has ", starts.size(-1),
              " compressed indices, ", entries, " plain ones and ", values.size(last), " values.");
  check_below(view_of(plain), count_along(1 - major));

  const View offsets = view_of(starts);
  kernels::Dims steps(offsets.rank(), 0);
  steps.back() = 1;
  run_check("check_offsets", offsets.narrow(last, 0, lines), [&](kernels::Map& map) -> auto& {
    return map.input(offsets.narrow(last, 1, lines)).counter(steps).input(lines).input(entries);
  });
}

}  // namespace

void check_sparse(const at::Tensor& tensor) {
  if (!tensor.defined() || !tensor.is_privateuseone()) return;
  if (at::sparse_csr::is_sparse_compressed(tensor)) {
    check_compressed(tensor);
  } else if (tensor.is_sparse()) {
    const View indices = view_of(tensor._indices());
    for (int dim = 0; dim < indices.sizes[0]; ++dim) {
      check_below(indices.select(0, dim), tensor.size(dim));
    }
  }
}

}  // namespace hekla::aten
