#include "generated/sparse_products.h"

#include <ATen/ExpandUtils.h>
#include <ATen/core/grad_mode.h>
#include <ATen/native/ReductionType.h>
#include <ATen/ops/_convert_indices_from_coo_to_csr.h>
#include <ATen/ops/_convert_indices_from_csr_to_coo.h>
#include <ATen/ops/_embedding_bag_forward_only.h>
#include <ATen/ops/_sparse_compressed_tensor_unsafe.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/complex.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/view_as_real.h>

#include <algorithm>

#include "aten/core/checks.h"
#include "aten/ops/index/row_products.h"
#include "aten/ops/sparse/sparse_entries.h"
#include "gpu/support/error.h"

namespace hekla::aten::ops {
namespace {

using at::Scalar;
using at::Tensor;
using at::native::ReductionType;

// Dense rows are gathered for this many elements at a time: more launches, but less memory.
constexpr int64_t kMostGatheredElements = int64_t{1} << 24;

bool is_dense(const Tensor& tensor) { return tensor.layout() == at::kStrided; }

void check_factors(const Tensor& left, const Tensor& right, int64_t rank = 2) {
  const char* name = gpu::current_operator();
  check_same_device(left, right);
  TORCH_CHECK(left.dim() == rank && right.dim() == rank && left.size(-1) == right.size(-2) &&
                  left.sizes().slice(0, rank - 2) == right.sizes().slice(0, rank - 2),
              name, ": mat1 and mat2 shapes cannot be multiplied (", c10::Join("x", left.sizes()),
              " and ", c10::Join("x", right.sizes()), ")");
  TORCH_CHECK(left.dtype() == right.dtype(), name, ": expected mat1 and mat2 to have the same ",
              "dtype, but got ", left.scalar_type(), " and ", right.scalar_type());
  for (const Tensor* factor : {&left, &right}) {
    TORCH_CHECK(is_dense(*factor) || factor->dense_dim() == 0, name,
                ": a sparse matrix must have scalar values");
  }
}

// Calls `visit(first, count)` over entries that each stand for a dense row of `width` elements.
void in_chunks(int64_t entries, int64_t width, const auto& visit) {
  const int64_t step = std::max<int64_t>(kMostGatheredElements / std::max<int64_t>(width, 1), 1);
  for (int64_t first = 0; first < entries; first += step) {
    visit(first, std::min(step, entries - first));
  }
}

// A row of the product is a bag of the dense factor's rows, weighted by the values.
Tensor sum_of_rows(const Tensor& dense, const Tensor& starts, const Tensor& columns,
                   const Tensor& values) {
  return std::get<0>(at::_embedding_bag_forward_only(dense, columns, starts, false, /*mode=*/0,
                                                     false, values, /*include_last_offset=*/true));
}

Tensor sparse_by_dense(const Tensor& sparse, const Tensor& dense) {
  if (sparse.layout() == at::kSparseCsr && dense.is_floating_point()) {
    return sum_of_rows(dense, sparse.crow_indices(), sparse.col_indices(), sparse.values());
  }
  const Tensor coo = coalesced(sparse);
  const Tensor rows = coo._indices()[0];
  const Tensor columns = coo._indices()[1];
  if (dense.is_floating_point()) {
    const Tensor starts = at::_convert_indices_from_coo_to_csr(rows, coo.size(0));
    return sum_of_rows(dense, starts, columns, coo._values());
  }
  const Tensor product = dense.new_zeros({coo.size(0), dense.size(1)});
  in_chunks(coo._nnz(), dense.size(1), [&](int64_t first, int64_t count) {
    const Tensor terms = dense.index_select(0, columns.narrow(0, first, count));
    terms.mul_(coo._values().narrow(0, first, count).unsqueeze(1));
    product.index_add_(0, rows.narrow(0, first, count), terms);
  });
  return product;
}

Tensor sparse_by_sparse(const Tensor& left, const Tensor& right) {
  const Matches matches = find_matches(left._indices()[1], right._indices()[0]);
  const Tensor indices = at::stack({left._indices()[0].index_select(0, matches.queries),
                                    right._indices()[1].index_select(0, matches.keys)});
  const Tensor terms = left._values().index_select(0, matches.queries);
  terms.mul_(right._values().index_select(0, matches.keys));
  return make_coo(indices, terms, {left.size(0), right.size(1)}, false).coalesce();
}

// Dense if a factor is, and otherwise COO.
Tensor product_of(const Tensor& left, const Tensor& right) {
  check_factors(left, right);
  if (is_dense(left) && is_dense(right)) return left.mm(right);
  if (is_dense(right)) return sparse_by_dense(left, right);
  if (is_dense(left)) return sparse_by_dense(right.t(), left.t()).t().contiguous();
  return sparse_by_sparse(coalesced(left), coalesced(right));
}

// The dot products of chosen rows of two tensors, whose leading dimensions the indices choose.
Tensor paired_products(const Tensor& left, const Tensor& left_indices, const Tensor& right,
                       const Tensor& right_indices) {
  const Tensor left_rows = flatten_indices(left_indices, left.sizes());
  const Tensor right_rows = flatten_indices(right_indices, right.sizes());
  const auto real_products = [&](const Tensor& first, const Tensor& second) {
    return row_products(first.flatten(0, -2).contiguous(), left_rows,
                        second.flatten(0, -2).contiguous(), right_rows);
  };
  if (!left.is_complex()) return real_products(left, right);
  const auto parts = [](const Tensor& tensor) {
    return at::view_as_real(tensor.resolve_conj()).flatten(-2);
  };
  // (a + bi)(c + di) has the parts (a, b)·(c, -d) and (a, b)·(d, c).
  const Tensor swapped = at::view_as_real(right.resolve_conj()).flip(-1).flatten(-2);
  return at::complex(real_products(parts(left), parts(right.conj())),
                     real_products(parts(left), swapped));
}

Tensor with_values(const Tensor& csr, const Tensor& values) {
  return at::_sparse_compressed_tensor_unsafe(csr.crow_indices(), csr.col_indices(), values,
                                              csr.sizes(), csr.options().dtype(values.dtype()));
}

void check_csr(const Tensor& tensor) {
  TORCH_CHECK(tensor.layout() == at::kSparseCsr && tensor.dense_dim() == 0, gpu::current_operator(),
              ": expected a sparse CSR tensor with scalar values, but got the layout ",
              tensor.layout());
}

Tensor row_lengths(const Tensor& csr) {
  return csr.crow_indices().diff().clamp_min_(1).unsqueeze(1);
}

bool is_extreme(ReductionType reduction) {
  TORCH_CHECK(reduction != ReductionType::PROD,
              "sparse.mm: reduce type of prod has not been enabled.");
  return reduction == ReductionType::MAX || reduction == ReductionType::MIN;
}

}  // namespace

Tensor sparse_mm(const Tensor& left, const Tensor& right) {
  Tensor product = product_of(left, right);
  if (is_dense(product)) return product;
  return left.layout() == at::kSparseCsc ? product.to_sparse_csr() : in_layout_of(left, product);
}

Tensor& sparse_mm_out(const Tensor& left, const Tensor& right, Tensor& out) {
  const Tensor product = product_of(left, right);
  if (is_dense(out)) return write_entries(out, product.to_dense());
  return write_entries(out, in_layout_of(out, product.to_sparse()));
}

Tensor sparse_sparse_sparse_matmul(const Tensor& left, const Tensor& right) {
  return sparse_mm(left, right);
}

Tensor sparse_addmm(const Tensor& self, const Tensor& left, const Tensor& right, const Scalar& beta,
                    const Scalar& alpha) {
  TORCH_CHECK(self.dtype() == left.dtype(), gpu::current_operator(), ": expected self to have the ",
              "dtype ", left.scalar_type(), ", but got ", self.scalar_type());
  Tensor product = product_of(left, right);
  if (!alpha.equal(1)) product = product.mul(alpha).to(self.dtype());
  const bool adds = beta.toComplexDouble() != 0.0;
  if (is_dense(self)) {
    const Tensor addend = self.expand(product.sizes());
    return adds ? product.to_dense().add_(addend, beta) : product.to_dense();
  }
  check_sizes("self", self, product.sizes());
  product = product.to_sparse();
  return in_layout_of(self, adds ? product.add(coalesced(self), beta) : product);
}

Tensor& sparse_addmm_out(const Tensor& self, const Tensor& left, const Tensor& right,
                         const Scalar& beta, const Scalar& alpha, Tensor& out) {
  return write_entries(out, sparse_addmm(self, left, right, beta, alpha));
}

Tensor& sparse_addmm_(Tensor& self, const Tensor& left, const Tensor& right, const Scalar& beta,
                      const Scalar& alpha) {
  const Tensor result = sparse_addmm(self, left, right, beta, alpha);
  check_sizes("self", self, result.sizes());
  return write_entries(self, result);
}

Tensor sparse_addmv(const Tensor& self, const Tensor& matrix, const Tensor& vector,
                    const Scalar& beta, const Scalar& alpha) {
  TORCH_CHECK(vector.dim() == 1 && self.dim() <= 1, "addmv: expected vectors, but got ",
              self.sizes(), " and ", vector.sizes());
  return sparse_addmm(self.unsqueeze(-1), matrix, vector.unsqueeze(1), beta, alpha).squeeze(1);
}

Tensor& sparse_addmv_out(const Tensor& self, const Tensor& matrix, const Tensor& vector,
                         const Scalar& beta, const Scalar& alpha, Tensor& out) {
  return write_entries(out, sparse_addmv(self, matrix, vector, beta, alpha));
}

// The batch is one block-diagonal matrix.
Tensor sparse_bmm(const Tensor& left, const Tensor& right) {
  TORCH_CHECK(is_dense(right), "bmm_sparse: Tensor 'mat2' must be dense");
  check_factors(left, right, 3);
  const Tensor coo = coalesced(left);
  const Tensor indices = coo._indices();
  const Tensor places =
      at::stack({indices[1].add(indices[0], coo.size(1)), indices[2].add(indices[0], coo.size(2))});
  const Tensor blocks =
      make_coo(places, coo._values(), {coo.size(0) * coo.size(1), coo.size(0) * coo.size(2)}, true);
  return sparse_by_dense(blocks, right.flatten(0, 1))
      .view({coo.size(0), coo.size(1), right.size(2)});
}

Tensor& sparse_bmm_out(const Tensor& left, const Tensor& right, Tensor& out) {
  return write_entries(out, sparse_bmm(left, right));
}

Tensor sparse_hspmm(const Tensor& left, const Tensor& right) {
  TORCH_CHECK(is_dense(right), gpu::current_operator(), ": mat2 must be dense");
  check_factors(left, right);
  const Tensor coo = coalesced(left);
  const Groups rows = group_entries(coo._indices().narrow(0, 0, 1), coo.sizes());
  const Tensor packed = make_coo(at::stack({rows.owners, coo._indices()[1]}), coo._values(),
                                 {rows.indices.size(1), coo.size(1)}, true);
  return make_coo(rows.indices, sparse_by_dense(packed, right), {coo.size(0), right.size(1)}, true);
}

Tensor& sparse_hspmm_out(const Tensor& left, const Tensor& right, Tensor& out) {
  return write_entries(out, sparse_hspmm(left, right));
}

Tensor& sparse_sspaddmm_out(const Tensor& self, const Tensor& left, const Tensor& right,
                            const Scalar& beta, const Scalar& alpha, Tensor& out) {
  const Tensor rows = sparse_hspmm(left, right);
  const int64_t width = right.size(1);
  const Tensor columns = at::arange(width, rows._indices().options()).repeat({rows._nnz()});
  const Tensor product = make_coo(at::stack({rows._indices()[0].repeat_interleave(width), columns}),
                                  rows._values().flatten().mul(alpha), rows.sizes(), true);
  return write_entries(out, product.add(self, beta));
}

Tensor sparse_sparse_sampled_addmm(const Tensor& self, const Tensor& left, const Tensor& right,
                                   const Scalar& beta, const Scalar& alpha) {
  check_csr(self);
  TORCH_CHECK(is_dense(left) && is_dense(right) && left.dim() >= 2 && self.dtype() == left.dtype(),
              "sampled_addmm: expected mat1 and mat2 to be strided matrices of self's dtype");
  check_factors(left, right, left.dim());
  const int64_t batch_rank = left.dim() - 2;
  at::DimVector sizes(left.sizes());
  sizes.back() = right.size(-1);
  check_sizes("self", self, at::IntArrayRef(sizes).slice(self.dim() == 2 ? batch_rank : 0));
  const auto batched = [&](const Tensor& part) {
    at::DimVector part_sizes(left.sizes().slice(0, batch_rank));
    part_sizes.push_back(part.size(-1));
    return part.expand(part_sizes).clone(at::MemoryFormat::Contiguous);
  };
  const Tensor starts = batched(self.crow_indices());
  const Tensor columns = batched(self.col_indices());
  const Tensor indices = at::_convert_indices_from_csr_to_coo(starts, columns);
  const Tensor right_indices = indices.narrow(0, 0, batch_rank + 1).clone();
  right_indices[batch_rank].copy_(indices[batch_rank + 1]);
  const Tensor values =
      paired_products(left, indices.narrow(0, 0, batch_rank + 1), right.mT(), right_indices)
          .view(columns.sizes())
          .mul_(alpha);
  if (beta.toComplexDouble() != 0.0) values.add_(self.values(), beta);
  return at::_sparse_compressed_tensor_unsafe(starts, columns, values, sizes, self.options());
}

Tensor& sparse_sparse_sampled_addmm_out(const Tensor& self, const Tensor& left, const Tensor& right,
                                        const Scalar& beta, const Scalar& alpha, Tensor& out) {
  return write_entries(out, sparse_sparse_sampled_addmm(self, left, right, beta, alpha));
}

// With the result comes, for a gradient of extremes, the first entry that reaches each.
std::tuple<Tensor, Tensor> sparse_sparse_mm_reduce_impl(const Tensor& self, const Tensor& other,
                                                        std::string_view name) {
  check_csr(self);
  check_factors(self, other);
  check_floating(other);
  const ReductionType reduction = at::native::get_reduction_enum(name);
  const Tensor no_winners = self.col_indices().new_empty({0});
  if (!is_extreme(reduction)) {
    const Tensor sums = sparse_by_dense(self, other);
    return {reduction == ReductionType::MEAN ? sums.div_(row_lengths(self)) : sums, no_winners};
  }
  const Tensor indices =
      at::_convert_indices_from_csr_to_coo(self.crow_indices(), self.col_indices());
  const Tensor terms = other.index_select(0, indices[1]).mul_(self.values().unsqueeze(1));
  const Tensor extremes = zero_values(terms, self.size(0));
  const Tensor rows = indices[0].unsqueeze(1).expand_as(terms);
  extremes.scatter_reduce_(0, rows, terms, reduction == ReductionType::MAX ? "amax" : "amin",
                           false);
  if (!at::GradMode::is_enabled() || !(self.requires_grad() || other.requires_grad())) {
    return {extremes, no_winners};
  }
  const Tensor wins = terms.eq(extremes.gather(0, rows)).logical_or_(terms.isnan());
  const Tensor entries = at::arange(self._nnz(), no_winners.options()).unsqueeze(1);
  const Tensor winners = no_winners.new_full(extremes.sizes(), self._nnz());
  return {extremes, winners.scatter_reduce_(0, rows, entries.where(wins, self._nnz()), "amin")};
}

std::tuple<Tensor, Tensor> sparse_sparse_mm_reduce_impl_backward(
    const Tensor& self, const Tensor& gradient, const Tensor& other, std::string_view name,
    const Tensor& winners, std::array<bool, 2> wanted) {
  check_csr(self);
  check_factors(self, other);
  check_sizes("grad_out", gradient, {self.size(0), other.size(1)});
  if (at::isReducedFloatingType(other.scalar_type())) {
    const auto [of_self, of_other] = sparse_sparse_mm_reduce_impl_backward(
        self.to(at::kFloat), gradient.to(at::kFloat), other.to(at::kFloat), name, winners, wanted);
    return {wanted[0] ? of_self.to(other.dtype()) : Tensor(),
            wanted[1] ? of_other.to(other.dtype()) : Tensor()};
  }
  const ReductionType reduction = at::native::get_reduction_enum(name);
  if (!is_extreme(reduction)) {
    const Tensor shares =
        reduction == ReductionType::MEAN ? gradient.div(row_lengths(self)) : gradient;
    return {wanted[0] ? sparse_sparse_sampled_addmm(self, shares, other.t(), 0, 1) : Tensor(),
            wanted[1] ? sparse_by_dense(self.t(), shares) : Tensor()};
  }
  check_sizes("arg_out", winners, gradient.sizes());
  const Tensor indices =
      at::_convert_indices_from_csr_to_coo(self.crow_indices(), self.col_indices());
  const Tensor entries = at::arange(self._nnz(), indices.options()).unsqueeze(1);
  const Tensor shares = gradient.index_select(0, indices[0])
                            .masked_fill_(winners.index_select(0, indices[0]).ne(entries), 0);
  return {wanted[0] ? with_values(self, other.index_select(0, indices[1]).mul_(shares).sum(1))
                    : Tensor(),
          wanted[1] ? other.new_zeros(other.sizes())
                          .index_add_(0, indices[1], shares.mul(self.values().unsqueeze(1)))
                    : Tensor()};
}

}  // namespace hekla::aten::ops
