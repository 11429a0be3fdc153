// Many dense tensors, worked on by one launch. The host half of table.glsl.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "gpu/launch.h"
#include "kernels/core/dtype.h"
#include "kernels/core/scalar.h"

namespace hekla::kernels {

// A row holds tensors whose elements correspond one to one in memory, such as a parameter, its
// gradient and its momentum. A column holds one such list.
class Table {
 public:
  // Each thread takes this many 16-byte vectors. More hides the search for a workgroup's row, and
  // fewer spreads a small model over more cores.
  static constexpr int64_t kChunkBytes = int64_t{4} * 16 * gpu::kDefaultWorkgroupSize;

  Table(gpu::Device& device, DType dtype) : device_(&device), dtype_(dtype) {}

  // Starts a row of `count` elements. Its `scalar` is the kernel's row_scalar().
  Table& row(int64_t count, Scalar scalar = 0);
  // Append a cell: `count` elements of the table's dtype, unless `bytes` says otherwise.
  Table& reads(gpu::Address address, int64_t bytes = -1) { return cell(address, bytes, false); }
  Table& writes(gpu::Address address, int64_t bytes = -1) { return cell(address, bytes, true); }

  [[nodiscard]] gpu::Device& device() const { return *device_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  // The number of workgroups that a row of `count` elements gets. An empty row has one.
  [[nodiscard]] int64_t chunks_of(int64_t count) const;
  void give_each_row_one_workgroup() { has_whole_rows_ = true; }

  // Takes as many launches as the rows need. `describe` defines what the kernel needs beyond
  // table.glsl, and fills its `struct Settings` with at most four addresses.
  void run(const char* source, const std::function<void(gpu::Launch&)>& describe) const;

 private:
  struct Row {
    int64_t count;
    uint64_t scalar;
    bool is_aligned;
  };

  Table& cell(gpu::Address address, int64_t bytes, bool writes);

  gpu::Device* device_;
  DType dtype_;
  bool has_whole_rows_ = false;
  std::vector<Row> rows_;
  std::vector<gpu::Access> cells_;
};

}  // namespace hekla::kernels
