// Gives torch.profiler the devices' commands, as a plug-in of Kineto.
#ifdef HEKLA_HAS_KINETO
#define FMT_HEADER_ONLY
#include <kineto/libkineto.h>
#include <kineto/output_base.h>

#include <filesystem>
#include <set>
#include <vector>

#include "aten/device/guard.h"
#include "gpu/device.h"
#include "gpu/launch.h"

namespace hekla::aten {
namespace {

using libkineto::ActivityType;

// The trace shows the devices as the threads of one process.
constexpr int32_t kProcess = 0;

// The operators that this thread is inside, by Kineto's numbers.
thread_local std::vector<uint64_t> open_operators;

// "addmm (matrix_units)". A generated kernel has the name of its operator alone.
std::string title_of(const gpu::KernelTime& time) {
  const std::filesystem::path source = time.kernel.substr(0, time.kernel.find(' '));
  if (source.extension() != ".glsl") return time.operator_name;
  return gpu::join(time.operator_name, " (", source.stem().string(), ")");
}

class Session final : public libkineto::IActivityProfilerSession {
 public:
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override { Session::stop(); }

  void start() override {
    for (int index = 0; index < device_count(); ++index) {
      if (index != current_device() && gpu::device_if_open(index) == nullptr) continue;
      warn_of_failure(
          [&] { running_.emplace_back(index, gpu::device(index).stream().profiler().start()); });
    }
  }

  void stop() override {
    for (const auto& each : std::exchange(running_, {})) {
      warn_of_failure([&] {
        times_.emplace_back(each.first,
                            gpu::device(each.first).stream().profiler().stop(each.second));
      });
    }
  }

  void processTrace(libkineto::ActivityLogger& logger) override {
    processTrace(logger, [](int32_t /*number*/) { return nullptr; }, 0, 0);
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): Kineto's signature.
  void processTrace(libkineto::ActivityLogger& logger, libkineto::getLinkedActivityCallback find,
                    int64_t /*start*/, int64_t /*end*/) override {
    for (const auto& [index, times] : times_) {
      for (const gpu::KernelTime& time : times) {
        const bool is_copy = time.kernel == gpu::KernelTime::kCopy;
        buffer_->emplace_activity(
            buffer_->span, is_copy ? ActivityType::GPU_MEMCPY : ActivityType::CONCURRENT_KERNEL,
            is_copy ? "Memcpy" : title_of(time));
        libkineto::GenericTraceActivity& activity = *buffer_->activities.back();
        activity.startTime = time.start_nanoseconds;
        activity.endTime = time.start_nanoseconds + static_cast<int64_t>(time.milliseconds * 1e6);
        activity.id = static_cast<int32_t>(time.tag);
        activity.device = kProcess;
        activity.resource = index;
        activity.linked = time.tag == 0 ? nullptr : find(static_cast<int32_t>(time.tag));
        activity.addMetadataQuoted("variant", time.kernel);
        activity.addMetadata("bytes", time.bytes);
        activity.addMetadata("operations", static_cast<int64_t>(time.operations));
        activity.log(logger);
      }
    }
  }

  std::unique_ptr<libkineto::DeviceInfo> getDeviceInfo() override {
    constexpr int64_t kBelowTheHost = 5'000'000;
    return std::make_unique<libkineto::DeviceInfo>(kProcess, kBelowTheHost, "Hekla", "GPU");
  }

  std::vector<libkineto::ResourceInfo> getResourceInfos() override {
    std::vector<libkineto::ResourceInfo> threads;
    for (const auto& [index, times] : times_) {
      // The order of the numbers differs between versions.
      libkineto::ResourceInfo& thread = threads.emplace_back(0, 0, 0, gpu::join("hekla:", index));
      thread.id = thread.sortIndex = index;
      thread.deviceId = kProcess;
    }
    return threads;
  }

  std::unique_ptr<libkineto::CpuTraceBuffer> getTraceBuffer() override {
    return std::move(buffer_);
  }
  std::vector<std::string> errors() override { return {}; }

  void pushCorrelationId(uint64_t number) override {
    open_operators.push_back(number);
    gpu::set_launch_tag(number);
  }

  void popCorrelationId() override {
    if (!open_operators.empty()) open_operators.pop_back();
    gpu::set_launch_tag(open_operators.empty() ? 0 : open_operators.back());
  }

 private:
  // Kineto does not expect exceptions.
  static void warn_of_failure(const auto& action) {
    try {
      action();
    } catch (const std::exception& error) {
      TORCH_WARN("The profile has no times from a hekla device: ", error.what());
    }
  }

  std::vector<std::pair<int, gpu::ProfileMark>> running_;
  std::vector<std::pair<int, std::vector<gpu::KernelTime>>> times_;
  std::unique_ptr<libkineto::CpuTraceBuffer> buffer_ =
      std::make_unique<libkineto::CpuTraceBuffer>();
};

class Profiler final : public libkineto::IActivityProfiler {
 public:
  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] const std::set<ActivityType>& availableActivities() const override {
    return activities_;
  }

  std::unique_ptr<libkineto::IActivityProfilerSession> configure(
      const std::set<ActivityType>& wanted, const libkineto::Config& /*config*/) override {
    if (!wanted.contains(ActivityType::PRIVATEUSE1_RUNTIME)) return nullptr;
    return std::make_unique<Session>();
  }

  std::unique_ptr<libkineto::IActivityProfilerSession> configure(
      int64_t /*start*/, int64_t /*duration*/, const std::set<ActivityType>& wanted,
      const libkineto::Config& config) override {
    return configure(wanted, config);
  }

 private:
  std::string name_ = "Hekla";
  std::set<ActivityType> activities_{ActivityType::CONCURRENT_KERNEL, ActivityType::GPU_MEMCPY,
                                     ActivityType::PRIVATEUSE1_RUNTIME};
};

[[maybe_unused]] const bool kIsRegistered = [] {
  libkineto::api().registerProfilerFactory([] { return std::make_unique<Profiler>(); });
  return true;
}();

}  // namespace
}  // namespace hekla::aten
#endif
