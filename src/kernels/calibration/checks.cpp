#include "kernels/calibration/checks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>
#include <optional>

#include "gpu/launch.h"
#include "gpu/transfer.h"
#include "kernels/core/view.h"

namespace hekla::kernels {
namespace {

using Words = std::array<uint32_t, gpu::kDefaultWorkgroupSize>;

std::optional<Words> ask(gpu::Device& device, const char* question, Words words) {
  const Temporary memory(device, DType::Int32, {std::ssize(words)});
  gpu::upload(device, memory.view().address, words.data(), sizeof words);
  gpu::Launch launch(device, "kernels/calibration/checks.glsl");
  if (!launch.define(question, 1).writes(memory.view()).can_be_built()) return std::nullopt;
  launch.dispatch(1);
  gpu::download(device, words.data(), memory.view().address, sizeof words);
  return words;
}

bool do_all_threads_agree(gpu::Device& device, const char* question) {
  Words numbers;
  std::iota(numbers.begin(), numbers.end(), 0);
  const std::optional<Words> answers = ask(device, question, numbers);
  return answers && std::ranges::count(*answers, UINT32_MAX) == std::ssize(numbers);
}

}  // namespace

ArithmeticFindings check_arithmetic(gpu::Device& device) {
  constexpr std::array kGiven{1e8F,       1.25F,       std::numeric_limits<float>::infinity(),
                              0x1.001p0F, -0x1.002p0F, 0x1p-130F};
  Words words{};
  std::ranges::transform(kGiven, words.begin(),
                         [](float each) { return std::bit_cast<uint32_t>(each); });
  words = ask(device, "ARITHMETIC", words).value_or(Words{});
  return {words[0] != 0, words[1] != 0, words[2] != 0};
}

bool rounds_halves(gpu::Device& device) {
  // Ties, their neighbours, overflow and subnormals. None is a float16 already.
  constexpr std::array<std::pair<float, uint32_t>, 9> kCases{{{0x1.002p0F, 0x3c00},
                                                              {0x1.006p0F, 0x3c02},
                                                              {0x1.00201p0F, 0x3c01},
                                                              {-0x1.007p0F, 0xbc02},
                                                              {65519.0F, 0x7bff},
                                                              {65520.0F, 0x7c00},
                                                              {-1e9F, 0xfc00},
                                                              {0x3p-25F, 0x0002},
                                                              {0x1.7p-22F, 0x0006}}};
  Words words{};
  std::ranges::transform(kCases, words.begin(),
                         [](const auto& each) { return std::bit_cast<uint32_t>(each.first); });
  words = ask(device, "HALVES", words).value_or(Words{});
  return std::equal(kCases.begin(), kCases.end(), words.begin(),
                    [](const auto& each, uint32_t word) { return each.second == word; });
}

bool has_sound_half_dots(gpu::Device& device) {
  // A subnormal, the largest number, a sum that float16 cannot hold, and infinity.
  constexpr std::array<std::pair<uint32_t, float>, 4> kCases{
      {{0x0001'0000, 0x1p-48F},
       {0x0000'7bff, 65504.0F * 65504.0F},
       {0x3c01'3c00, 2 + 0x1p-9F + 0x1p-20F},
       {0x7c00'3c00, std::numeric_limits<float>::infinity()}}};
  Words words{};
  std::ranges::transform(kCases, words.begin(), [](const auto& each) { return each.first; });
  words = ask(device, "HALF_DOTS", words).value_or(Words{});
  return std::equal(
      kCases.begin(), kCases.end(), words.begin(),
      [](const auto& each, uint32_t word) { return std::bit_cast<uint32_t>(each.second) == word; });
}

bool has_sound_shuffles(gpu::Device& device) { return do_all_threads_agree(device, "SHUFFLES"); }

bool has_sound_subgroup_arithmetic(gpu::Device& device) {
  return do_all_threads_agree(device, "SUBGROUP_ARITHMETIC");
}

}  // namespace hekla::kernels
