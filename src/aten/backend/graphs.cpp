#include "aten/backend/graphs.h"

#include <torch/library.h>

#include <map>
#include <mutex>

#include "aten/backend/narrowed.h"
#include "gpu/graph.h"
#include "gpu/platform.h"
#include "kernels/map/copy.h"

namespace hekla::aten {
namespace {

constexpr int64_t kMostGenerators = 32;

// A graph, and the generators that its kernels draw from.
class CapturedGraph {
 public:
  CapturedGraph(gpu::Device& device, int64_t arena, bool is_private)
      : where_(c10::DeviceType::PrivateUse1, static_cast<c10::DeviceIndex>(device.index())),
        states_(device, kernels::DType::Int64, {kMostGenerators, 2}),
        graph_(device, arena, is_private) {}

  RandomState reserve(const at::Generator& generator, uint64_t count) {
    auto found = std::ranges::find(draws_, generator, &Draws::generator);
    if (found == draws_.end()) {
      TORCH_CHECK(std::ssize(draws_) < kMostGenerators, "A graph can draw from at most ",
                  kMostGenerators, " generators.");
      found = draws_.insert(found, {generator, 0});
    }
    const uint64_t offset = std::exchange(found->count, found->count + count);
    return {0, offset, states_.view().select(0, found - draws_.begin())};
  }

  void end_capture() { graph_.end_capture(); }

  void replay() {
    TORCH_CHECK(!gpu::device(where_.index()).stream().is_capturing(),
                "A graph cannot be replayed while one is being captured.");
    for (int64_t index = 0; index < std::ssize(draws_); ++index) {
      const RandomState state =
          reserve_random(draws_[index].generator, where_, draws_[index].count);
      const kernels::View words = states_.view().select(0, index);
      kernels::fill(words.select(0, 0), static_cast<int64_t>(state.seed));
      kernels::fill(words.select(0, 1), static_cast<int64_t>(state.offset));
    }
    graph_.replay();
  }

 private:
  struct Draws {
    at::Generator generator;
    uint64_t count;
  };

  c10::Device where_;
  kernels::Temporary states_;  // From before the capture, so that no captured kernel has used it.
  gpu::Graph graph_;
  std::vector<Draws> draws_;
};

// Python names a graph by a number.
struct Registry {
  std::shared_ptr<CapturedGraph> find(int64_t number) {
    const std::scoped_lock lock(mutex);
    const auto found = graphs.find(number);
    TORCH_CHECK(found != graphs.end(), "This graph has been reset.");
    return found->second;
  }

  std::mutex mutex;
  std::map<int64_t, std::shared_ptr<CapturedGraph>> graphs;
  std::map<int, int64_t> last_begun;  // By device.
  int64_t last_number = 0;
};

// Never destroyed, like the devices.
Registry& registry() {
  static Registry& instance = *std::make_unique<Registry>().release();
  return instance;
}

int64_t begin_capture(int64_t index, int64_t arena, bool is_private) {
  const gpu::OperatorScope scope("capture_begin");
  TORCH_CHECK_VALUE(arena > 0, "A graph's pool must come from graph_pool_handle().");
  gpu::Device& device = gpu::device(narrowed(index));
  auto graph = std::make_shared<CapturedGraph>(device, arena, is_private);
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  all.graphs.emplace(++all.last_number, std::move(graph));
  return all.last_begun[device.index()] = all.last_number;
}

void release_graph(int64_t number) {
  if (gpu::is_forked_child()) return;
  std::unique_lock lock(registry().mutex);
  const auto node = registry().graphs.extract(number);
  lock.unlock();
}

TORCH_LIBRARY_FRAGMENT(_hekla, library) {
  library.def("begin_capture", &begin_capture);
  library.def("end_capture", +[](int64_t number) { registry().find(number)->end_capture(); });
  library.def("replay", +[](int64_t number) { registry().find(number)->replay(); });
  library.def("release_graph", &release_graph);
  library.def(
      "is_capturing", +[](int64_t index) {
        gpu::Device* device = gpu::device_if_open(narrowed(index));
        return device != nullptr && device->stream().is_capturing();
      });
}

}  // namespace

RandomState reserve_random_in_graph(const at::Generator& generator, c10::DeviceIndex device,
                                    uint64_t count) {
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  const auto found = all.graphs.find(all.last_begun[device]);
  TORCH_CHECK(found != all.graphs.end(),
              "Another thread is beginning or ending a graph's capture.");
  return found->second->reserve(generator, count);
}

}  // namespace hekla::aten
