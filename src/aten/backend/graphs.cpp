// Captured graphs, behind torch.hekla.Graph.
#include <torch/library.h>

#include <map>
#include <mutex>

#include "aten/device/captured_generators.h"
#include "aten/device/narrowed.h"
#include "gpu/graph.h"
#include "gpu/support/platform.h"

namespace hekla::aten {
namespace {

// A graph, and the generators that its kernels draw from.
class CapturedGraph {
 public:
  CapturedGraph(gpu::Device& device, int64_t arena, bool is_private)
      : device_(device), generators_(device), graph_(device, arena, is_private) {
    generators_.begin_capture();
  }

  void end_capture() { graph_.end_capture(); }

  void replay() {
    TORCH_CHECK(!device_.stream().is_capturing(),
                "A graph cannot be replayed while one is being captured.");
    generators_.prepare_replay();
    graph_.replay();
  }

 private:
  gpu::Device& device_;
  CapturedGenerators generators_;
  gpu::Graph graph_;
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
  return all.last_number;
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

}  // namespace hekla::aten
