#include "generated/to_sparse.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/searchsorted.h>

namespace hekla::aten::ops {
namespace {

using at::Tensor;

// The compressed line that each entry of each matrix lies in.
Tensor lines_of(const Tensor& starts, const Tensor& plain) {
  const Tensor entries = at::arange(plain.size(-1), starts.options()).expand_as(plain).contiguous();
  return at::searchsorted(starts.contiguous(), entries, /*out_int32=*/false, /*right=*/true)
      .sub_(1);
}

}  // namespace

void _convert_indices_from_coo_to_csr_out(const Tensor& rows, int64_t size, bool /*out_int32*/,
                                          const Tensor& out) {
  out.copy_(at::searchsorted(rows.flatten().to(at::kLong).contiguous(),
                             at::arange(size + 1, rows.options().dtype(at::kLong))));
}

void _convert_indices_from_csr_to_coo_out(const Tensor& starts, const Tensor& plain,
                                          bool /*out_int32*/, bool transposes, const Tensor& out) {
  if (out.numel() == 0) return;
  const int64_t batch_rank = plain.dim() - 1;
  const auto row = [&](int64_t number) { return out[number].view(plain.sizes()); };
  for (int64_t dim = 0; dim < batch_rank; ++dim) {
    row(dim).movedim(dim, -1).copy_(at::arange(plain.size(dim), out.options()));
  }
  row(batch_rank + (transposes ? 1 : 0)).copy_(lines_of(starts, plain));
  row(batch_rank + (transposes ? 0 : 1)).copy_(plain);
}

void _validate_compressed_sparse_indices(bool is_by_row, const Tensor& starts, const Tensor& plain,
                                         int64_t /*lines*/, int64_t length, int64_t entries) {
  const char* compressed_name = is_by_row ? "crow_indices" : "ccol_indices";
  const char* plain_name = is_by_row ? "col_indices" : "row_indices";
  const auto holds = [](const Tensor& flags) { return flags.all().item<bool>(); };
  TORCH_CHECK(holds(starts.select(-1, 0).eq(0)), "`", compressed_name,
              "[..., 0] == 0` is not satisfied.");
  TORCH_CHECK(holds(starts.select(-1, -1).eq(entries)), "`", compressed_name,
              "[..., -1] == nnz` is not satisfied.");
  const Tensor counts = starts.diff();
  TORCH_CHECK(holds(counts.ge(0).logical_and_(counts.le(length))), "`0 <= ", compressed_name,
              "[..., 1:] - ", compressed_name, "[..., :-1] <= ", length, "` is not satisfied.");
  TORCH_CHECK(holds(plain.ge(0).logical_and_(plain.lt(length))), "`0 <= ", plain_name, " < ",
              length, "` is not satisfied.");
  TORCH_CHECK(holds(plain.diff().gt(0).logical_or_(lines_of(starts, plain).diff())), "`",
              plain_name, "` are sorted and distinct within each line is not satisfied.");
}

}  // namespace hekla::aten::ops
