#include "kernels/core/rows.h"

namespace hekla::kernels {

Rows::Rows(std::initializer_list<const View*> views, int dim)
    : length((*views.begin())->sizes[dim]), batch((*views.begin())->select(dim, 0).sizes) {
  for (const View* view : views) {
    steps.push_back(view->strides[dim]);
    batch.add(view->select(dim, 0).strides);
  }
  batch.sort().merge();
}

void Rows::push(gpu::Launch& launch, IndexWidth width) const {
  width.push(launch, count());
  width.push(launch, length);
  for (const int64_t step : steps) width.push(launch, step);
  batch.push(launch, width);
}

}  // namespace hekla::kernels
