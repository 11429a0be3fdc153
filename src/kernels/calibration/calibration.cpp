#include "kernels/calibration/calibration.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <span>

#include "gpu/compiler/disk_cache.h"
#include "gpu/support/settings.h"
#include "kernels/calibration/checks.h"
#include "kernels/calibration/timing.h"
#include "kernels/core/view.h"

namespace hekla::kernels {
namespace {

using gpu::Capabilities;
using gpu::HalfRounding;

// Part of the cache's key. Change it with `Findings`, or with what is measured.
constexpr int kVersion = 2;
// A way must be this much quicker than the usual one to replace it.
constexpr double kNoise = 1.1;

struct MatrixKind {
  DType dtype;
  gpu::MatrixShape Capabilities::* shape;
  const char* name;
};
constexpr std::array kMatrixKinds{
    MatrixKind{DType::Float16, &Capabilities::float16_matrix, "float16"},
    MatrixKind{DType::BFloat16, &Capabilities::bfloat16_matrix, "bfloat16"}};

// Products' rates are zero where the results were wrong.
struct SizeFindings {
  bool has_shuffles = false;
  bool has_arithmetic = false;
  double portable = 0;
  double pairs = 0;
  std::array<double, kMatrixKinds.size()> matrices{};

  [[nodiscard]] bool is_usable() const { return has_shuffles && portable > 0; }
  [[nodiscard]] double best() const { return std::max({portable, pairs, matrices[0]}); }
};

struct Findings {
  HalfRounding half_rounding = HalfRounding::Packing;
  bool needs_marks = true;
  ArithmeticFindings arithmetic;
  bool orders_dispatches = false;
  bool has_half_dots = false;
  gpu::Rates rates;
  double peak = 0;
  double peak_of_one_core = 0;
  std::array<SizeFindings, 8> by_size{};  // As Offers has them.
};

// An offer with what the checks have shown so far, and no matrices or pairs.
Capabilities checked(Capabilities offer, const Findings& found) {
  offer.half_rounding = found.half_rounding;
  offer.regroups_arithmetic = found.needs_marks;
  offer.fused_multiply_add = offer.fused_multiply_add && found.arithmetic.fuses;
  offer.float32_subnormals = found.arithmetic.keeps_subnormals;
  offer.orders_dispatches = found.orders_dispatches;
  offer.half_dots = found.has_half_dots;
  offer.half_pairs = false;
  offer.float16_matrix = offer.bfloat16_matrix = {};
  // Any middling number serves where the driver is silent and no timing may count.
  constexpr int kMiddlingCores = 16;
  if (offer.core_count == 0) offer.core_count = kMiddlingCores;
  return offer;
}

const Capabilities& default_of(const gpu::Offers& offers) {
  return *std::ranges::find(offers.by_subgroup_size, offers.default_size,
                            &Capabilities::subgroup_size);
}

void check_numbers(gpu::Device& device, const Capabilities& offer, Findings& found) {
  for (const bool marks : {offer.regroups_arithmetic, true}) {
    found.needs_marks = marks;
    device.try_out(checked(offer, found));
    found.arithmetic = check_arithmetic(device);
    if (found.arithmetic.keeps_order) break;
  }
  for (const HalfRounding way :
       {HalfRounding::Packing, HalfRounding::Conversion, HalfRounding::Integers}) {
    if (way == HalfRounding::Conversion && !offer.float16) continue;
    found.half_rounding = way;
    device.try_out(checked(offer, found));
    if (way == HalfRounding::Integers || rounds_halves(device)) break;
  }
  found.orders_dispatches = offer.orders_dispatches;
  found.has_half_dots = offer.half_dots;
  device.try_out(checked(offer, found));
  found.has_half_dots = found.has_half_dots && has_sound_half_dots(device);
  found.orders_dispatches = found.orders_dispatches && keeps_launches_in_order(device);
}

void measure_rates(gpu::Device& device, const Capabilities& offer, Findings& found) {
  device.try_out(checked(offer, found));
  found.peak = measure_peak(device, DType::Float32);
  found.peak_of_one_core =
      offer.core_count == 0 ? measure_peak_of_one_core(device) : found.peak / offer.core_count;
  found.rates.operations = found.rates.matrix_operations = found.peak;
  found.rates.bytes = measure_bytes(device);
  // Real kernels also load, store and branch.
  found.rates.float64_operations = measure_peak(device, DType::Float64) / 2;
  device.adopt(found.rates);
  found.rates.launches = measure_launches(device);
}

void try_sizes(gpu::Device& device, const gpu::Offers& offers, Findings& found) {
  // About a millisecond at the peak, in a twentieth of the memory.
  const double room = static_cast<double>(
      std::min(device.capabilities().total_memory / 20, device.capabilities().largest_allocation));
  const double side = std::min(std::cbrt(found.peak * 1e-3 / 2), std::sqrt(room / 6));
  const int64_t size = round_up(std::max<int64_t>(std::llround(side), 1), side > 256 ? 256 : 64);
  const auto for_each_product = [&](const auto& visit) {
    for (size_t index = 0; index < offers.by_subgroup_size.size(); ++index) {
      const Capabilities& offer = offers.by_subgroup_size[index];
      SizeFindings& own = found.by_size[index];
      if (!own.has_shuffles) continue;
      device.try_out(checked(offer, found));
      visit(DType::Float16, own.portable);
      if (offer.half_pairs) {
        Capabilities paired = checked(offer, found);
        paired.half_pairs = true;
        device.try_out(paired);
        visit(DType::Float16, own.pairs);
      }
      for (size_t kind = 0; kind < kMatrixKinds.size(); ++kind) {
        Capabilities trial = checked(offer, found);
        trial.*kMatrixKinds[kind].shape = offer.*kMatrixKinds[kind].shape;
        if (!(trial.*kMatrixKinds[kind].shape)) continue;
        device.try_out(trial);
        visit(kMatrixKinds[kind].dtype, own.matrices[kind]);
      }
    }
  };
  for (size_t index = 0; const Capabilities& offer : offers.by_subgroup_size) {
    device.try_out(checked(offer, found));
    SizeFindings& own = found.by_size[index++];
    own.has_shuffles = has_sound_shuffles(device);
    own.has_arithmetic = offer.subgroup_arithmetic && has_sound_subgroup_arithmetic(device);
  }
  for_each_product([&](DType dtype, double& /*rate*/) { prepare_product(device, dtype, size); });
  for_each_product([&](DType dtype, double& rate) { rate = measure_product(device, dtype, size); });
}

Findings find(gpu::Device& device, const gpu::Offers& offers) {
  const gpu::Settings& settings = gpu::settings();
  const std::string digest = gpu::digest_of(
      gpu::join(kVersion, offers.identity, default_of(offers).total_memory, settings.synchronous,
                settings.gpu_tiles, settings.kernel_folder, offers.default_size,
                gpu::digest_of({reinterpret_cast<const char*>(&settings.disabled),
                                sizeof settings.disabled})));
  Findings found;
  if (const auto stored = gpu::load_cache_entry(gpu::CacheKind::Findings, digest);
      stored && stored->size() == sizeof found) {
    std::memcpy(&found, stored->data(), sizeof found);
    return found;
  }
  check_numbers(device, default_of(offers), found);
  measure_rates(device, default_of(offers), found);
  try_sizes(device, offers, found);
  if (std::ranges::none_of(found.by_size, &SizeFindings::is_usable)) {
    gpu::raise(gpu::ErrorKind::Runtime, default_of(offers).name,
               " gives wrong answers to Hekla's checks of ",
               "subgroup operations or matrix products. A newer Vulkan driver may mend that.");
  }
  gpu::store_cache_entry(gpu::CacheKind::Findings, digest,
                         {reinterpret_cast<const char*>(&found), sizeof found});
  return found;
}

// The usable size with the highest merit.
size_t best_size(const gpu::Offers& offers, const Findings& found, const auto& merit_of) {
  std::vector<double> merits;
  for (size_t index = 0; const Capabilities& offer : offers.by_subgroup_size) {
    const SizeFindings& own = found.by_size[index++];
    merits.push_back(own.is_usable() ? merit_of(offer.subgroup_size, own) : -1);
  }
  return std::ranges::max_element(merits) - merits.begin();
}

// `keeps(rate)` says whether matrices that give right answers at that rate are worth using.
Capabilities chosen(const gpu::Offers& offers, const Findings& found, size_t index,
                    const auto& keeps) {
  const Capabilities& offer = offers.by_subgroup_size[index];
  const SizeFindings& own = found.by_size[index];
  Capabilities device = checked(offer, found);
  device.subgroup_arithmetic = own.has_arithmetic;
  const auto note_if = [&](bool applies, const auto&... words) {
    if (applies) device.unused_features.push_back(gpu::join(words...));
  };
  note_if(offer.half_dots && !found.has_half_dots, "Dot products of float16 lose precision.");
  note_if(found.half_rounding != HalfRounding::Packing, "packHalf2x16 does not round to even.");
  note_if(found.half_rounding == HalfRounding::Integers && offer.float16,
          "Conversion to float16 does not round to even.");
  note_if(!found.arithmetic.fuses, "fma rounds twice.");
  note_if(found.needs_marks && !offer.regroups_arithmetic,
          "Arithmetic is regrouped unless it is marked.");
  note_if(offer.orders_dispatches && !found.orders_dispatches,
          "Dispatches overlap without barriers.");
  note_if(offer.subgroup_arithmetic && !own.has_arithmetic,
          "Subgroup arithmetic gives wrong answers.");
  for (size_t other = 0; const Capabilities& each : offers.by_subgroup_size) {
    note_if(!found.by_size[other++].is_usable(), "Subgroups of ", each.subgroup_size,
            " give wrong answers.");
  }
  const bool is_forced = offer.is_software() && gpu::settings().software_matrix;
  for (size_t kind = 0; const auto& [dtype, shape, name] : kMatrixKinds) {
    const double rate = own.matrices[kind++];
    const bool is_used = rate > 0 && (is_forced || keeps(rate));
    if (is_used) device.*shape = offer.*shape;
    note_if(offer.*shape && !is_used, "Matrices of ", name,
            rate > 0 ? " are slower than the portable path." : " give wrong answers.");
  }
  return device;
}

// Costs move in factors of two, so that a measurement's noise seldom changes a plan.
void fit_costs(Capabilities& device, const Findings& found, const SizeFindings& own) {
  const auto fit = [](double& cost, double measured) {
    cost *= std::exp2(std::round(std::log2(measured / cost)));
  };
  constexpr double kOperationsPerCycle = 256;
  const double cycles_per_second = found.peak_of_one_core / kOperationsPerCycle;
  device.core_count =
      std::max(1, static_cast<int>(std::lround(found.peak / found.peak_of_one_core)));
  fit(device.costs.launch_cycles, cycles_per_second / found.rates.launches);
  fit(device.costs.cycles_per_byte, cycles_per_second * device.core_count / found.rates.bytes);
  if (device.half_pairs) fit(device.costs.pair_speedup, own.pairs / own.portable);
  fit(device.costs.matrix_speedup, own.best() / own.portable);
}

}  // namespace

void calibrate(gpu::Device& device, const gpu::Offers& offers) {
  const Findings found = find(device, offers);
  const size_t quick = best_size(offers, found, [&](int size, const SizeFindings& own) {
    return std::sqrt(own.portable * own.best()) * (size == offers.default_size ? kNoise : 1);
  });
  // Narrow subgroups leave each lane more registers, and those of 8 waste wider hardware.
  const size_t steady = best_size(offers, found, [](int size, const SizeFindings& /*own*/) {
    return size >= 16 ? 1000.0 - size : size;
  });
  const SizeFindings& own = found.by_size[quick];
  Capabilities fastest = chosen(
      offers, found, quick, [&](double rate) { return rate > std::max(own.portable, own.pairs); });
  // A software driver stands in for the devices that gain by pairs.
  fastest.half_pairs = own.pairs > (fastest.is_software() ? 0 : kNoise * own.portable);
  // The models do not describe a CPU.
  if (!fastest.is_software()) fit_costs(fastest, found, own);
  const SizeFindings& other = found.by_size[steady];
  Capabilities repeatable =
      chosen(offers, found, steady, [&](double /*rate*/) { return !offers.doubts_matrices; });
  repeatable.half_pairs = found.has_half_dots && other.pairs > 0;
  device.adopt(fastest, repeatable);

  // Work is paced by the slower of the two.
  gpu::Rates rates = found.rates;
  rates.operations = std::min(own.portable, other.portable);
  rates.matrix_operations = own.best();
  for (const double rate :
       {own.matrices[0], own.matrices[1], other.matrices[0], other.matrices[1]}) {
    if (rate > 0) rates.matrix_operations = std::min(rates.matrix_operations, rate);
  }
  device.adopt(rates);
}

}  // namespace hekla::kernels
