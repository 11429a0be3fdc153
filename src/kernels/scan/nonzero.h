// Lists the coordinates of the elements that are not zero.
#pragma once

#include "kernels/core/view.h"

namespace hekla::kernels {

// The constructor counts, so that the caller can size the output.
class Nonzero {
 public:
  // The input is not empty.
  explicit Nonzero(const View& input);

  // Waits for the device.
  [[nodiscard]] int64_t count() const;
  // Fills an Int64 matrix with a row of coordinates for each element, in row-major order, for as
  // many rows as there are in both.
  void write(const View& coordinates) const;

 private:
  void launch(const View* coordinates) const;

  View input_;
  int64_t part_length_;
  Temporary counts_;  // For each part.
};

}  // namespace hekla::kernels
