// Translates the operands of pooling, padding and resampling for the window engine.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <optional>

#include "aten/core/checks.h"
#include "kernels/window/window.h"

namespace hekla::aten {

// Tensors with `axes` spatial dimensions, and with or without a batch. Raises unless they agree in
// dtype, batch and channels.
class WindowViews {
 public:
  WindowViews(int64_t axes, const at::Tensor& target, const at::Tensor& source,
              const at::Tensor& indices = {});

  // NOLINTNEXTLINE(google-explicit-constructor): a temporary is passed straight to a launcher.
  operator kernels::WindowOperands() const {
    return {target_, source_, indices_ ? &*indices_ : nullptr};
  }

 private:
  kernels::View target_;
  kernels::View source_;
  std::optional<kernels::View> indices_;
};

// Runs a linear operator on real tensors, or on each part of complex ones.
void for_each_part(const at::Tensor& target, const at::Tensor& source,
                   c10::function_ref<void(const at::Tensor&, const at::Tensor&)> run);

// The gradient of a picture whose elements were picked by `indices`, wherever in a plane those lie.
at::Tensor scatter_to_picks(const at::Tensor& gradient, const at::Tensor& indices,
                            const at::Tensor& picture, int64_t axes);

// Raises unless `input` has channels and `axes` more dimensions, and is empty at most in its batch.
void check_picture(const at::Tensor& input, int64_t axes);

// The sizes of `input`, with its last ones replaced.
at::DimVector with_axes(const at::Tensor& input, at::IntArrayRef axes);
// The memory format of a window operator's result.
at::MemoryFormat format_of(const at::Tensor& input, int64_t axes);

}  // namespace hekla::aten
