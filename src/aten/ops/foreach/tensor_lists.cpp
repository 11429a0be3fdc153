#include "aten/ops/foreach/tensor_lists.h"

#include <algorithm>

#include "aten/core/arguments.h"
#include "aten/core/operands.h"
#include "aten/device/allocator.h"
#include "kernels/foreach/foreach.h"

namespace hekla::aten {
namespace {

bool is_plain(const at::Tensor& tensor) {
  return tensor.defined() && tensor.is_privateuseone() && tensor.layout() == at::kStrided &&
         !tensor.is_neg() && !tensor._is_zerotensor();
}

gpu::Range range_of(const at::Tensor& tensor) {
  return gpu::Range::of(checked_address(tensor), tensor.nbytes());
}

// The memory that an operator updates in place.
class Targets {
 public:
  explicit Targets(at::TensorList list) {
    ranges_.reserve(list.size());
    for (const at::Tensor& tensor : list) {
      if (tensor.numel() > 0) ranges_.push_back(range_of(tensor));
    }
    std::ranges::sort(ranges_, {}, &gpu::Range::begin);
  }

  [[nodiscard]] bool are_apart() const {
    return std::ranges::adjacent_find(ranges_, &gpu::Range::overlaps) == ranges_.end();
  }
  // They must be apart.
  [[nodiscard]] bool overlap(const at::Tensor& tensor) const {
    const gpu::Range range = range_of(tensor);
    const auto next = std::ranges::upper_bound(ranges_, range.begin, {}, &gpu::Range::end);
    return !range.empty() && next != ranges_.end() && next->overlaps(range);
  }

 private:
  std::vector<gpu::Range> ranges_;
};

}  // namespace

bool fits_table(const at::Tensor& tensor) {
  return is_plain(tensor) && tensor.is_floating_point() && tensor.is_non_overlapping_and_dense() &&
         is_computable(tensor.scalar_type());
}

bool lies_like(const at::Tensor& tensor, const at::Tensor& model) {
  if (!is_plain(tensor) || tensor.dtype() != model.dtype() || tensor.device() != model.device() ||
      tensor.sizes() != model.sizes()) {
    return false;
  }
  const at::IntArrayRef sizes = model.sizes();
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] > 1 && tensor.strides()[dim] != model.strides()[dim]) return false;
  }
  return true;
}

bool fits_table(at::TensorList list) {
  return !list.empty() && std::ranges::all_of(list, [&](const at::Tensor& tensor) {
    return fits_table(tensor) && tensor.dtype() == list[0].dtype() &&
           tensor.device() == list[0].device();
  });
}

gpu::Address checked_address(const at::Tensor& tensor) {
  check_storage(tensor);
  return reinterpret_cast<gpu::Address>(tensor.const_data_ptr());
}

void mark_changed(at::TensorList list) {
  for (const at::Tensor& tensor : list) tensor.unsafeGetTensorImpl()->bump_version();
}

void ListMap::add(at::ArrayRef<at::Scalar> scalars, bool is_shared) {
  scalars_ = scalars;
  has_one_scalar_ = is_shared;
}

bool ListMap::can_run(bool is_in_place) const {
  const at::TensorList first = lists_[0];
  if (!fits_table(first)) return false;
  for (size_t list = 1; list < lists_.size(); ++list) {
    if (!std::ranges::equal(lists_[list], first, lies_like)) return false;
  }
  if (scalars_) {
    if (!has_one_scalar_ && scalars_->size() != first.size()) return false;
    const auto is_real = [](const at::Scalar& each) {
      return each.isFloatingPoint() || each.isIntegral(false);
    };
    if (!std::ranges::all_of(*scalars_, is_real)) return false;
  }
  if (shared_ != nullptr) {
    if (shared_->dim() != 0 || !fits_table(*shared_) || shared_->device() != first[0].device()) {
      return false;
    }
    // Between two tensors without dimensions, the wider dtype wins.
    const auto is_promoted = [&](const at::Tensor& tensor) {
      return tensor.dim() == 0 && tensor.dtype() != shared_->dtype();
    };
    if (!is_in_place && std::ranges::any_of(first, is_promoted)) return false;
  }
  return !is_in_place || has_independent_rows();
}

// Tied weights appear twice in a model's state, and must then be updated one after the other. So
// must a tensor that another row reads. PyTorch's loop also refuses a partial overlap within a row.
bool ListMap::has_independent_rows() const {
  const at::TensorList first = lists_[0];
  const Targets targets(first);
  if (!targets.are_apart() || (shared_ != nullptr && targets.overlap(*shared_))) return false;
  for (size_t list = 1; list < lists_.size(); ++list) {
    for (size_t row = 0; row < first.size(); ++row) {
      const at::Tensor& input = lists_[list][row];
      if (targets.overlap(input) && input.const_data_ptr() != first[row].const_data_ptr())
        return false;
    }
  }
  return true;
}

std::vector<at::Tensor> ListMap::run() const {
  std::vector<at::Tensor> outputs;
  outputs.reserve(lists_[0].size());
  for (const at::Tensor& input : lists_[0]) {
    outputs.emplace_back(
        allocate_tensor(input.sizes(), input.strides(), input.scalar_type(), input.device()));
  }
  launch(outputs);
  return outputs;
}

void ListMap::run_in_place() const {
  mark_changed(lists_[0]);
  launch({});
}

// Without outputs, the first list takes the results.
void ListMap::launch(at::TensorList outputs) const {
  const at::TensorList first = lists_[0];
  kernels::Table table(gpu_of(first[0]), dtype_of(first[0].scalar_type()));
  for (size_t row = 0; row < first.size(); ++row) {
    if (first[row].numel() == 0) continue;
    table.row(first[row].numel(), scalars_ ? scalar_of((*scalars_)[has_one_scalar_ ? 0 : row]) : 0);
    for (size_t list = 0; list < lists_.size(); ++list) {
      const gpu::Address address = checked_address(lists_[list][row]);
      list == 0 && outputs.empty() ? table.writes(address) : table.reads(address);
    }
    if (!outputs.empty()) table.writes(checked_address(outputs[row]));
  }
  kernels::map_rows(table, function_, static_cast<int>(lists_.size()),
                    shared_ != nullptr ? optional_view_of(*shared_) : std::nullopt,
                    scalars_.has_value());
}

}  // namespace hekla::aten
