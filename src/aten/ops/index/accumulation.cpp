#include "generated/accumulation.h"

#include <ATen/native/TensorAdvancedIndexing.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/where.h>

#include "aten/core/results.h"
#include "aten/ops/index/lookups.h"

namespace hekla::aten::ops {
namespace {

using at::Tensor;
using at::native::ReductionType;
using kernels::Action;

// A mean is a sum that the caller divides.
Action action_of(ReductionType reduction) {
  switch (reduction) {
    case ReductionType::PROD:
      return Action::Product;
    case ReductionType::MIN:
      return Action::Minimum;
    case ReductionType::MAX:
      return Action::Maximum;
    default:
      return Action::Sum;
  }
}

// The engine takes the parts of complex numbers separately. So these factors are sorted by their
// place, and the span that each covers doubles until the last for a place holds their product.
void multiply_complex(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  const Tensor numbers = at::arange(self.numel(), index.options().dtype(at::kLong));
  const auto [places, order] = numbers.view(self.sizes()).gather(dim, index).flatten().sort();
  Tensor factors = source.dim() == index.dim() ? source.as_strided(index.sizes(), source.strides())
                                               : source.flatten().narrow(0, 0, index.numel());
  factors = factors.flatten().index_select(0, order);
  for (int64_t span = 1; span < slice_length(index, axes_of(dim, index)); span *= 2) {
    const Tensor later = factors.slice(0, span);
    const Tensor shares_place = places.slice(0, span).eq(places.slice(0, 0, -span));
    later.copy_(at::where(shares_place, factors.slice(0, 0, -span).mul(later), later));
  }
  const Tensor lasts = at::searchsorted(places, places, false, /*right=*/true).sub_(1);
  self.put_(places, self.take(places).mul_(factors.index_select(0, lasts)));
}

void scatter_reduce_kernel(const Tensor& self, int64_t dim, const Tensor& index,
                           const Tensor& source, const ReductionType& reduction) {
  if (self.is_complex() && reduction == ReductionType::PROD) {
    multiply_complex(self, dim, index, source);
  } else {
    scatter_along(self, dim, index, source, action_of(reduction));
  }
}

void scatter_scalar_reduce_kernel(const Tensor& self, int64_t dim, const Tensor& index,
                                  const at::Scalar& value, const ReductionType& reduction) {
  scatter_reduce_kernel(self, dim, index, constant_like(self, value, index.sizes()), reduction);
}

void scatter_add_kernel(const Tensor& self, int64_t dim, const Tensor& index,
                        const Tensor& source) {
  scatter_along(self, dim, index, source, Action::Sum);
}

}  // namespace

void index_add_out(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                   const at::Scalar& alpha, const Tensor& out) {
  if (!out.is_same(self)) out.copy_(self);
  const Tensor scaled = alpha.equal(1) ? source : source.mul(constant_like(source, alpha, {}));
  scatter_along(out, dim, index_along(index, dim, source.sizes()), scaled, Action::Sum);
}

void index_reduce_out(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                      std::string_view reduce, bool include_self, const Tensor& out) {
  const ReductionType reduction = at::native::get_reduction_enum(reduce);
  const Action action = action_of(reduction);
  const Tensor indices = index_along(index, dim, source.sizes());
  if (!out.is_same(self)) out.copy_(self);
  if (!include_self) {
    // Any one of the values that meet in a place can start their minimum or maximum.
    const bool is_extreme = action == Action::Minimum || action == Action::Maximum;
    const int identity = action == Action::Product ? 1 : 0;
    scatter_along(out, dim, indices,
                  is_extreme ? source : constant_like(out, identity, source.sizes()),
                  Action::Replace);
  }
  scatter_along(out, dim, indices, source, action);
  if (reduction != ReductionType::MEAN) return;
  Tensor counts = occurrences(index, self.dim() == 0 ? 1 : self.size(dim));
  counts = index_along(include_self ? counts.add_(1) : counts.clamp_min_(1), dim, out.sizes());
  out.is_floating_point() ? out.div_(counts) : out.div_(counts, "floor");
}

}  // namespace hekla::aten::ops

namespace at::native {

REGISTER_PRIVATEUSE1_DISPATCH(scatter_add_stub, &hekla::aten::ops::scatter_add_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(scatter_reduce_stub, &hekla::aten::ops::scatter_reduce_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(scatter_reduce_two_stub, &hekla::aten::ops::scatter_reduce_kernel)
REGISTER_PRIVATEUSE1_DISPATCH(scatter_scalar_reduce_stub,
                              &hekla::aten::ops::scatter_scalar_reduce_kernel)

}  // namespace at::native
