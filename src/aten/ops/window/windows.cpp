#include "aten/ops/window/windows.h"

#include <ATen/ops/view_as_real.h>

#include "aten/core/operands.h"
#include "aten/core/versions.h"

namespace hekla::aten {
namespace {

#if HEKLA_TORCH_AT_LEAST(2, 15)
constexpr auto kEmptyPicture = "Expected input to have non-zero size for non-batch dimensions";
#else
constexpr auto kEmptyPicture = "Expected input's non-batch dimensions to have positive length";
#endif

kernels::View batched(const at::Tensor& tensor, int64_t axes) {
  return tensor.dim() == axes + 1 ? view_of(tensor).unsqueeze(0) : view_of(tensor);
}

}  // namespace

WindowViews::WindowViews(int64_t axes, const at::Tensor& target, const at::Tensor& source,
                         const at::Tensor& indices)
    : target_(batched(target, axes)), source_(batched(source, axes)) {
  TORCH_CHECK(target.dtype() == source.dtype(), gpu::current_operator(), ": expected dtype ",
              target.dtype(), " but got dtype ", source.dtype());
  TORCH_CHECK(target_.rank() == axes + 2 && source.dim() == target.dim() &&
                  source_.sizes[0] == target_.sizes[0] && source_.sizes[1] == target_.sizes[1],
              gpu::current_operator(), ": the sizes ", source.sizes(), " and ", target.sizes(),
              " must have the same batch and channels, and ", axes, " more dimensions.");
  if (!indices.defined()) return;
  TORCH_CHECK(indices.scalar_type() == at::kLong, gpu::current_operator(),
              ": indices must be int64, but got ", indices.dtype());
  indices_ = batched(indices, axes);
}

void for_each_part(const at::Tensor& target, const at::Tensor& source,
                   c10::function_ref<void(const at::Tensor&, const at::Tensor&)> run) {
  if (!target.is_complex() || !source.is_complex()) {
    run(target, source);
    return;
  }
  for (const int part : {0, 1}) {
    run(at::view_as_real(target).select(-1, part), at::view_as_real(source).select(-1, part));
  }
}

at::Tensor scatter_to_picks(const at::Tensor& gradient, const at::Tensor& indices,
                            const at::Tensor& picture, int64_t axes) {
  at::Tensor sums = picture.new_zeros(picture.sizes());
  sums.flatten(-axes).scatter_add_(-1, indices.flatten(-axes), gradient.flatten(-axes));
  return sums;
}

void check_picture(const at::Tensor& input, int64_t axes) {
  TORCH_CHECK(input.dim() == axes + 1 || input.dim() == axes + 2, gpu::current_operator(),
              ": non-empty ", axes + 1, "D or ", axes + 2,
              "D (batch mode) tensor expected for input, but got ", input.sizes());
  TORCH_CHECK(c10::multiply_integers(input.sizes().slice(input.dim() - axes - 1)) > 0,
              gpu::current_operator(), ": Expected ", axes + 1, "D or ", axes + 2,
              "D (batch mode) tensor with optional 0 dim batch size for input. ", kEmptyPicture,
              ", but got: ", input.sizes());
}

at::DimVector with_axes(const at::Tensor& input, at::IntArrayRef axes) {
  at::DimVector sizes(input.sizes().begin(), input.sizes().end() - axes.size());
  sizes.append(axes.begin(), axes.end());
  return sizes;
}

at::MemoryFormat format_of(const at::Tensor& input, int64_t axes) {
  return input.dim() == axes + 2 ? input.suggest_memory_format() : at::MemoryFormat::Contiguous;
}

}  // namespace hekla::aten
