// What the operators on sparse tensors share. They work on COO entries, whatever the layout.
#pragma once

#include <ATen/core/Tensor.h>

namespace hekla::aten {

// The place of each entry, were the sparse dimensions one.
at::Tensor flatten_indices(const at::Tensor& indices, at::IntArrayRef sizes);

// Of any layout, as COO with its entries in order and none repeated.
at::Tensor coalesced(const at::Tensor& sparse);

at::Tensor make_coo(const at::Tensor& indices, const at::Tensor& values, at::IntArrayRef sizes,
                    bool is_coalesced);

// A COO tensor in the layout, and with the blocks and the indices' dtype, of `model`.
at::Tensor in_layout_of(const at::Tensor& model, const at::Tensor& coo);

// Gives `out`, which has the layout of `result`, its sizes and entries.
at::Tensor& write_entries(at::Tensor& out, const at::Tensor& result);

struct Matches {
  at::Tensor queries;
  at::Tensor keys;
};

// The positions of every pair of a query and an equal key, in the queries' order.
Matches find_matches(const at::Tensor& queries, const at::Tensor& sorted_keys);

// The values of a COO tensor at `indices`, with zeros where it has no entry.
at::Tensor values_at(const at::Tensor& sparse, const at::Tensor& indices);

struct Groups {
  at::Tensor indices;  // Of each group, in order.
  at::Tensor owners;   // The group of each entry.
};

// Puts the entries that have the same indices together.
Groups group_entries(const at::Tensor& indices, at::IntArrayRef sizes);

// `values` with its first size changed, and filled with zeros.
at::Tensor zero_values(const at::Tensor& values, int64_t entries);

}  // namespace hekla::aten
