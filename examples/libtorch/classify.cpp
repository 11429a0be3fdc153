// Trains a small network on Hekla to tell level bars from upright ones, with no Python, and then
// compares its predictions with those that the CPU makes from the same weights.
#include <hekla/hekla.h>
#include <torch/nn.h>
#include <torch/optim.h>

#include <exception>
#include <iostream>

namespace {

namespace nn = torch::nn;

constexpr int64_t kBatch = 32;
constexpr int64_t kSide = 12;
constexpr int kSteps = 100;

struct Batch {
  torch::Tensor pictures;
  torch::Tensor labels;
};

Batch draw_bars(torch::Device device) {
  const auto integers = torch::dtype(torch::kLong).device(device);
  const torch::Tensor labels = torch::randint(2, {kBatch}, integers);
  const torch::Tensor level = torch::arange(kSide, integers).view({kSide, 1}) ==
                              torch::randint(kSide, {kBatch, 1, 1, 1}, integers);
  const torch::Tensor bars = torch::where(labels.view({kBatch, 1, 1, 1}) == 0, level, level.mT());
  return {bars + 0.1 * torch::randn(bars.sizes(), device), labels};
}

void train(nn::Sequential& model, torch::Device device) {
  torch::optim::Adam optimiser(model->parameters(), 0.03);
  for (int step = 0; step < kSteps; ++step) {
    const Batch batch = draw_bars(device);
    optimiser.zero_grad();
    nn::functional::cross_entropy(model->forward(batch.pictures), batch.labels).backward();
    optimiser.step();
  }
}

}  // namespace

int main() try {
  torch::manual_seed(0);
  const torch::Device device = hekla::device();
  nn::Sequential model(nn::Conv2d(nn::Conv2dOptions(1, 8, 3).padding(1)), nn::ReLU(),
                       nn::AdaptiveMaxPool2d(1), nn::Flatten(), nn::Linear(8, 2));
  model->to(device);
  train(model, device);

  const torch::NoGradGuard inference;
  const Batch batch = draw_bars(device);
  const torch::Tensor scores = model->forward(batch.pictures);
  std::cout << (scores.argmax(1) == batch.labels).sum().item<int64_t>() << " of " << kBatch
            << " are right on " << scores.device() << '\n';

  model->to(torch::kCPU);
  const bool agrees = model->forward(batch.pictures.cpu()).allclose(scores.cpu(), 1e-3, 1e-3);
  std::cout << (agrees ? "The CPU agrees\n" : "The CPU differs\n");
  return agrees ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
