#include "aten/device/generator.h"

#include <ATen/EmptyTensor.h>

#include <array>
#include <cstring>
#include <mutex>

#include "aten/device/captured_generators.h"
#include "aten/device/guard.h"
#include "gpu/device.h"

namespace hekla::aten {
namespace {

// Some checkpoints hold states of this size, which begin with the same two words.
constexpr int64_t kPaddedStateBytes = 40;

class Generator final : public c10::GeneratorImpl {
 public:
  explicit Generator(c10::DeviceIndex index)
      : GeneratorImpl({c10::DeviceType::PrivateUse1, index},
                      c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)) {}

  void set_current_seed(uint64_t seed) override { state() = {seed, 0}; }
  [[nodiscard]] uint64_t current_seed() const override { return resolved(state()).seed; }
  void set_offset(uint64_t offset) override { state().offset = offset; }
  [[nodiscard]] uint64_t get_offset() const override { return state().offset; }

  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom(/*is_cuda=*/true));
    return current_seed();
  }

  [[nodiscard]] c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const at::TensorBase bytes = at::detail::empty_cpu({sizeof eager}, at::kByte);
    std::memcpy(bytes.data_ptr(), &state(), sizeof eager);
    return bytes.getIntrusivePtr();
  }

  void set_state(const c10::TensorImpl& bytes) override {
    at::detail::check_rng_state(bytes);
    TORCH_CHECK(bytes.numel() == sizeof eager || bytes.numel() == kPaddedStateBytes,
                "A hekla generator's state has ", sizeof eager, " bytes, not ", bytes.numel(),
                ". Use one from get_state().");
    GeneratorState& target = state();
    std::memcpy(&target, bytes.data(), sizeof target);
    if (&target == &keeper()->eager) target = resolved(target);
  }

  [[nodiscard]] c10::intrusive_ptr<GeneratorImpl> graphsafe_get_state() const override {
    auto handle = c10::make_intrusive<Generator>(device().index());
    handle->other_keeper_ = keeper();
    return handle;
  }

  void graphsafe_set_state(const c10::intrusive_ptr<GeneratorImpl>& handle) override {
    TORCH_CHECK(handle->device() == device(), "Expected a generator on ", device(), ", but got ",
                handle->device());
    auto other = dynamic_cast<const Generator&>(*handle).keeper();
    other_keeper_ = other.get() == this ? nullptr : std::move(other);
  }

  // The generator whose `eager` this one draws from.
  [[nodiscard]] c10::intrusive_ptr<Generator> keeper() const {
    if (other_keeper_) return other_keeper_;
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it is only kept alive.
    return c10::intrusive_ptr<Generator>::reclaim_copy(const_cast<Generator*>(this));
  }

  mutable GeneratorState eager{c10::default_rng_seed_val, 0};

 private:
  [[nodiscard]] GeneratorState& state() const {
    gpu::Device* open = gpu::device_if_open(device().index());
    if (open == nullptr || !open->stream().is_capturing()) return keeper()->eager;
    return captured_state(at::Generator(keeper()), device().index());
  }

  [[nodiscard]] Generator* clone_impl() const override {
    auto copy = std::make_unique<Generator>(device().index());
    copy->eager = keeper()->eager;
    return copy.release();
  }

  c10::intrusive_ptr<Generator> other_keeper_;
};

}  // namespace

at::Generator new_generator(c10::DeviceIndex index) {
  const CurrentDevice scope(index);
  return at::make_generator<Generator>(current_device());
}

const at::Generator& default_generator(c10::DeviceIndex index) {
  // Made without starting Vulkan, since torch.manual_seed reaches here in every program.
  static const auto generators = [] {
    std::array<at::Generator, gpu::kMaxDevices> all;
    for (size_t each = 0; each < all.size(); ++each) {
      all[each] = at::make_generator<Generator>(static_cast<c10::DeviceIndex>(each));
      all[each].seed();
    }
    return all;
  }();
  TORCH_CHECK(index < gpu::kMaxDevices, "There is no hekla:", +index, ".");
  return generators[index < 0 ? current_device() : index];
}

GeneratorState& eager_state(const at::Generator& generator) {
  return generator.get<Generator>()->eager;
}

RandomState reserve_random(const std::optional<at::Generator>& generator, c10::Device device,
                           uint64_t count) {
  at::Generator chosen =
      generator && generator->defined() ? *generator : default_generator(device.index());
  TORCH_CHECK(chosen.device().is_privateuseone(),
              "Expected a 'hekla' device type for generator but found '", chosen.device().type(),
              "'. Use torch.Generator(\"hekla\").");
  chosen = at::Generator(chosen.get<Generator>()->keeper());
  if (gpu::device(device.index()).stream().is_capturing()) {
    return reserve_random_in_graph(chosen, device.index(), count);
  }
  const std::scoped_lock lock(chosen.mutex());
  GeneratorState& state = eager_state(chosen);
  return {state.seed, std::exchange(state.offset, state.offset + count)};
}

}  // namespace hekla::aten
