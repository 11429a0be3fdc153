// Devices, streams and events, behind PyTorch's guard interface.
//
// PyTorch's streams on one device are names for that device's one gpu::Stream. It overlaps work by
// the memory that is touched, so ordering one stream after another needs no command.
#include "aten/device/guard.h"

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <array>
#include <atomic>
#include <memory>
#include <optional>

#include "gpu/device.h"

namespace hekla::aten {
namespace {

constexpr c10::DeviceType kType = c10::DeviceType::PrivateUse1;

thread_local c10::DeviceIndex current_index = 0;
thread_local std::array<c10::StreamId, gpu::kMaxDevices> current_streams{};

c10::DeviceIndex resolve(c10::DeviceIndex index) {
  if (index < 0) return current_index;
  if (index != current_index) gpu::capabilities_of(index);
  return index;
}

c10::Stream stream_named(c10::DeviceIndex index, c10::StreamId id) {
  return c10::Stream(c10::Stream::UNSAFE, c10::Device(kType, index), id);
}

class Event {
 public:
  Event(gpu::Stream& stream, bool is_timed) : stream(stream) {
    if (is_timed) timestamp = stream.record_timestamp();
    ticket = stream.latest();
  }
  ~Event() {
    if (timestamp) stream.release(*timestamp);
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  // Whoever asks after an event is about to use the results before it.
  [[nodiscard]] gpu::Stream& for_this_thread() const {
    gpu::suppliers().add(caller);
    return stream;
  }

  gpu::Stream& stream;
  gpu::Caller caller = gpu::current_caller();
  gpu::Ticket ticket = 0;
  std::optional<gpu::Timestamp> timestamp;
};

gpu::Stream& stream_of(const c10::Stream& stream) {
  return gpu::device(stream.device_index()).stream();
}

class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  [[nodiscard]] c10::DeviceType type() const override { return kType; }
  [[nodiscard]] c10::DeviceIndex deviceCount() const noexcept override { return device_count(); }
  [[nodiscard]] c10::Device getDevice() const override { return {kType, current_index}; }
  void setDevice(c10::Device device) const override { set_current_device(device.index()); }

  void uncheckedSetDevice(c10::Device device) const noexcept override {
    if (device.has_index()) current_index = device.index();
  }

  [[nodiscard]] c10::Device exchangeDevice(c10::Device device) const override {
    return {kType, std::exchange(current_index, resolve(device.index()))};
  }

  [[nodiscard]] c10::DeviceCapability getDeviceCapability(c10::Device /*device*/) const override {
    return {};
  }

  [[nodiscard]] c10::Stream getStream(c10::Device device) const override {
    const c10::DeviceIndex index = resolve(device.index());
    return stream_named(index, current_streams[index]);
  }

  [[nodiscard]] c10::Stream getDefaultStream(c10::Device device) const override {
    return stream_named(resolve(device.index()), 0);
  }

  [[nodiscard]] c10::Stream getNewStream(c10::Device device, int /*priority*/) const override {
    static std::atomic<c10::StreamId> last{0};
    return stream_named(resolve(device.index()), ++last);
  }

  [[nodiscard]] c10::Stream getStreamFromGlobalPool(c10::Device device,
                                                    bool /*is_urgent*/) const override {
    return getNewStream(device, 0);
  }

  [[nodiscard]] c10::Stream exchangeStream(c10::Stream stream) const override {
    const c10::DeviceIndex index = resolve(stream.device_index());
    return stream_named(index, std::exchange(current_streams[index], stream.id()));
  }

  [[nodiscard]] bool queryStream(const c10::Stream& stream) const override {
    gpu::Stream& ours = stream_of(stream);
    ours.flush();
    return ours.query(ours.latest());
  }

  void synchronizeStream(const c10::Stream& stream) const override {
    stream_of(stream).synchronize();
  }

  void synchronizeDevice(c10::DeviceIndex index) const override {
    gpu::device(resolve(index)).stream().synchronize();
  }

  void record(void** event, const c10::Stream& stream, c10::DeviceIndex index,
              c10::EventFlag flag) const override {
    TORCH_CHECK(index < 0 || index == stream.device_index(), "An event of hekla:", +index,
                " cannot be recorded on a stream of ", stream.device(), ".");
    gpu::Stream& ours = stream_of(stream);
    auto recorded = std::make_unique<Event>(ours, flag == c10::EventFlag::BACKEND_DEFAULT);
    ours.flush();
    destroyEvent(std::exchange(*event, recorded.release()), index);
  }

  void destroyEvent(void* event, c10::DeviceIndex /*index*/) const noexcept override {
    const std::unique_ptr<Event> owner(static_cast<Event*>(event));
  }

  void block(void* event, const c10::Stream& stream) const override {
    const auto* recorded = static_cast<const Event*>(event);
    if (recorded != nullptr && &recorded->stream != &stream_of(stream)) {
      recorded->stream.wait(recorded->ticket);
    }
  }

  bool queryEvent(void* event) const override {
    const auto* recorded = static_cast<const Event*>(event);
    return recorded == nullptr || recorded->for_this_thread().query(recorded->ticket);
  }

  void synchronizeEvent(void* event) const override {
    if (const auto* recorded = static_cast<const Event*>(event)) {
      recorded->for_this_thread().synchronize(recorded->ticket);
    }
  }

  double elapsedTime(void* start, void* end, c10::DeviceIndex /*index*/) const override {
    const auto* first = static_cast<const Event*>(start);
    const auto* second = static_cast<const Event*>(end);
    if (first == nullptr || second == nullptr || !first->timestamp || !second->timestamp ||
        &first->stream != &second->stream) {
      C10_THROW_ERROR(ValueError,
                      "Both events must be created with enable_timing=True, and recorded on one "
                      "device, before their elapsed time is read.");
    }
    return first->stream.milliseconds_between(*first->timestamp, *second->timestamp);
  }
};

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

}  // namespace

c10::DeviceIndex current_device() { return current_index; }
void set_current_device(c10::DeviceIndex index) { current_index = resolve(index); }

CurrentDevice::CurrentDevice(c10::DeviceIndex index)
    : outer_(std::exchange(current_index, resolve(index))) {}
CurrentDevice::~CurrentDevice() { current_index = outer_; }

c10::DeviceIndex device_count() noexcept {
  try {
    return static_cast<c10::DeviceIndex>(gpu::device_count());
  } catch (const std::exception&) {
    return 0;
  }
}

}  // namespace hekla::aten
