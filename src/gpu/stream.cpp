#include "gpu/stream.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <mutex>
#include <optional>

#include "gpu/batches.h"
#include "gpu/device.h"
#include "gpu/faults.h"
#include "gpu/hazards.h"
#include "gpu/held_launch.h"
#include "gpu/launch.h"
#include "gpu/pipelines.h"
#include "gpu/platform.h"
#include "gpu/profile.h"
#include "gpu/settings.h"
#include "gpu/timestamps.h"
#include "gpu/waiting_launches.h"

namespace hekla::gpu {
namespace {

// Work is counted in bytes touched, since most kernels are bound by memory.
constexpr double kOperationsPerByte = 64;
constexpr double kCopyCostPerByte = 64;  // The bus is that much slower than device memory.
// After a wait the device is idle, so batches start small and double. Small batches start the
// device sooner; large ones cost fewer submissions.
constexpr int kFirstBatchCommands = 8;
constexpr int kMostBatchCommands = 128;
constexpr double kFirstBatchWork = 16e6;
constexpr double kMostBatchWork = 2e9;
// The most work in one dispatch, for each core: well under a watchdog's two seconds on a slow GPU.
constexpr double kMostDispatchWorkPerCore = 2e8;
// The host runs only this far ahead of a software driver: about a tenth of a second. Seconds of
// backlog would be paid at a later read, which programs put under time limits, as YOLOv5's NMS is.
constexpr double kMostSoftwareBacklog = 4e6;
// About as long for a GPU, behind a kernel that is being built.
constexpr double kMostWaitingWorkPerCore = 1e9;

constexpr VkPipelineStageFlags kStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags kReads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

// The push constants of gpu/parameters.glsl.
struct PushConstants {
  uint32_t first_group;
  uint32_t label;
  uint64_t fault_address;
  std::array<std::byte, Launch::kMostPushedBytes> parameters;
};

// Doubles that are computed with integers make even a map wait for its arithmetic.
constexpr double kEmulatedByteWork = 32;

bool mentions_float64(const Variant& variant) {
  return std::ranges::any_of(variant.definitions, [](const Definition& each) {
    return each.text != nullptr && std::string_view(each.text) == "f64";
  });
}

uint64_t bytes_touched(std::span<const Access> accesses) {
  uint64_t bytes = 0;
  for (const Access& access : accesses) bytes += access.range.end - access.range.begin;
  return bytes;
}

}  // namespace

// All that the stream's lock guards.
class Stream::Recorder {
 public:
  Recorder(const Context& context, Pipelines& pipelines, Faults& faults)
      : context(context),
        pipelines(pipelines),
        layout(pipelines.layout()),
        batches(context),
        faults(faults),
        timestamps(context),
        profile(timestamps),
        waiting(pipelines.thread_count(),
                context.adapter.capabilities.is_software()
                    ? kMostSoftwareBacklog
                    : kMostWaitingWorkPerCore * context.adapter.capabilities.core_count) {}

  // Takes the lock for a launch, which must come after the one that is held.
  std::unique_lock<std::mutex> enter_for_launch() {
    std::unique_lock lock(mutex);
    if (held) {
      HeldLaunch last = *held;
      held.reset();
      const OperatorScope scope(last.operator_name);
      add(last.finish(), last.groups);
    }
    return lock;
  }

  // Takes the lock for anything else, which must come after every launch.
  std::unique_lock<std::mutex> enter() {
    std::unique_lock lock = enter_for_launch();
    record_waiting(true);
    return lock;
  }

  void add(const Launch& launch, uint32_t groups) {
    Pipeline& pipeline = pipelines.request(launch.variant_);
    if (Recording* capture = batches.capture()) {
      pipelines.finish(pipeline);
      for (const Access& access : launch.accesses_) capture->touched.push_back(access.range.begin);
    }
    if (waiting.empty() && pipeline.is_ready) {
      record(launch, pipeline, groups);
      return;
    }
    batches.promise();
    waiting.push(launch, pipeline, groups, work_of(launch));
    record_waiting(!runs_ahead_of_compiler);
  }

  static double work_of(const Launch& launch) {
    const bool is_emulated =
        !launch.device().capabilities().float64 && mentions_float64(launch.variant_);
    return static_cast<double>(bytes_touched(launch.accesses_)) *
               (is_emulated ? kEmulatedByteWork : 1) +
           launch.operations_ / kOperationsPerByte;
  }

  // Makes the next command wait for those that it conflicts with.
  void order(std::span<const Access> accesses) {
    VkCommandBuffer commands = batches.commands();
    if (hazards.admit(accesses) || always_waits || is_timing()) {
      barrier(commands, kStages, kReads | kWrites);
    }
  }

  void bind(VkCommandBuffer commands, const Pipeline& pipeline) {
    if (std::exchange(bound_, &pipeline) == &pipeline) return;
    context.name_pipeline(context.handle, pipeline.handle.get(), pipeline.description.c_str());
    context.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle.get());
  }

  // Counts a recorded command, and submits the batch once that is worth it.
  void account(double work) {
    work_ += work;
    if (context.adapter.capabilities.is_software()) backlog_ += work;
    if (backlog_ > kMostSoftwareBacklog) {
      backlog_ = 0;
      submit();
      if (!is_closed) batches.wait_submitted(batches.submitted());
      return;
    }
    if (++commands_ < command_limit_ && work_ < work_limit_) return;
    submit();
    command_limit_ = std::min(2 * command_limit_, kMostBatchCommands);
    work_limit_ = std::min(2 * work_limit_, kMostBatchWork);
  }

  void submit() {
    if (!batches.is_recording() || is_closed) return;
    // Downloads and faults must be visible to the host once the batch has finished.
    barrier(batches.commands(), VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    bound_ = nullptr;
    commands_ = 0;
    work_ = 0;
    batches.submit();
    if (!is_capturing) faults.collect();
  }

  // Makes the next command wait for every one before it.
  void order_all() {
    barrier(batches.commands(), kStages, kReads | kWrites);
    hazards.clear();
  }

  void refuse_in_capture(const char* action) const {
    if (!is_capturing) return;
    raise(ErrorKind::Runtime, current_operator(), ": cannot ", action,
          " while a graph is being captured, because the captured work has not run. Do it before "
          "the capture, or after a replay.");
  }

  void expect_idle_device() {
    command_limit_ = kFirstBatchCommands;
    work_limit_ = kFirstBatchWork;
  }

  [[nodiscard]] bool is_timing() const { return profile.is_on() && !is_capturing; }
  uint32_t start_timing() { return is_timing() ? timestamps.record(batches.commands()) : 0; }
  void end_timing(uint32_t start, KernelTime command) {
    profile.add(std::move(command), start, timestamps.record(batches.commands()));
  }

  const Context& context;
  Pipelines& pipelines;
  VkPipelineLayout layout;
  const bool always_waits = settings().disabled.barrier_elision;
  const bool is_synchronous = settings().synchronous;
  const bool fuses = !settings().disabled.fusion && !is_synchronous;
  std::mutex mutex;
  std::optional<HeldLaunch> held;
  Batches batches;
  Faults& faults;
  Timestamps timestamps;
  Profile profile;
  WaitingLaunches waiting;
  Hazards hazards;
  bool runs_ahead_of_compiler = true;
  std::atomic<bool> is_capturing = false;
  bool expects_follower = false;
  bool is_closed = false;

 private:
  void record(const Launch& launch, const Pipeline& pipeline, uint32_t groups);

  // A launch whose kernel cannot be built raises, and those behind it keep their places.
  void record_waiting(bool all) {
    while (!waiting.empty() && (all || waiting.is_due())) {
      const WaitingLaunches::Item oldest = waiting.pop();
      const OperatorScope scope(oldest.operator_name);
      pipelines.finish(oldest.pipeline);
      record(oldest.launch, oldest.pipeline, oldest.groups);
    }
    if (waiting.empty()) batches.keep_promise();
  }

  void barrier(VkCommandBuffer commands, VkPipelineStageFlags stages, VkAccessFlags access) const {
    const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kWrites, access};
    context.vkCmdPipelineBarrier(commands, kStages, stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
  }

  const Pipeline* bound_ = nullptr;
  int commands_ = 0;
  double work_ = 0;
  double backlog_ = 0;
  int command_limit_ = kFirstBatchCommands;
  double work_limit_ = kFirstBatchWork;
};

void Stream::Recorder::record(const Launch& launch, const Pipeline& pipeline, uint32_t groups) {
  const Context& vk = context;
  const Capabilities& device = vk.adapter.capabilities;

  const double work = work_of(launch);
  const double pieces = std::ceil(work / (kMostDispatchWorkPerCore * device.core_count));
  const uint32_t step = std::min(
      device.max_groups, pieces > 1 ? static_cast<uint32_t>(std::ceil(groups / pieces)) : groups);

  const std::span parameters(launch.parameters_.data(), launch.size_);
  const bool is_pushed = Launch::kHeaderBytes + parameters.size() <= vk.adapter.push_constant_bytes;
  PushConstants constants;
  if (is_pushed) std::ranges::copy(parameters, constants.parameters.begin());
  // The kernel's block is padded to its 8-byte alignment.
  const size_t pushed = Launch::kHeaderBytes + (is_pushed ? (parameters.size() + 7) & ~7U : 8);

  constants.label = is_capturing ? Faults::kReplayLabel : faults.next_label();
  constants.fault_address = faults.address();
  order(launch.accesses_);
  const uint32_t start = start_timing();
  for (uint32_t first = 0; first < groups; first += step) {
    if (!is_pushed) {
      if (!batches.has_room_for_parameters(parameters.size())) submit();
      if (is_closed) return;
      const uint64_t address = batches.store_parameters(parameters);
      std::memcpy(constants.parameters.data(), &address, sizeof address);
    }
    const uint32_t count = std::min(step, groups - first);
    VkCommandBuffer commands = batches.commands();
    bind(commands, pipeline);
    constants.first_group = first;
    vk.vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                          static_cast<uint32_t>(pushed), &constants);
    vk.begin_label(commands, current_operator());
    vk.vkCmdDispatch(commands, count, 1, 1);
    vk.end_label(commands);
    if (is_timing() && first + count == groups) {
      end_timing(start, {current_operator(), pipeline.description, launch.tag_,
                         bytes_touched(launch.accesses_), launch.operations_});
    }
    account(work * count / groups);
  }
}

Stream::Stream(const Context& context, Pipelines& pipelines)
    : faults_(std::make_unique<Faults>(context)),
      recorder_(std::make_unique<Recorder>(context, pipelines, *faults_)) {}

Stream::~Stream() { close(); }

void Stream::dispatch(const Launch& launch, uint32_t groups) {
  Recorder& recorder = current();
  {
    const auto lock = recorder.enter_for_launch();
    recorder.add(launch, groups);
  }
  if (recorder.is_synchronous && !recorder.is_capturing) synchronize();
}

bool Stream::hold(const Launch& launch, int64_t groups, const Opening& opening) {
  Recorder& recorder = current();
  const Adapter& adapter = recorder.context.adapter;
  if (!recorder.fuses || groups > adapter.capabilities.max_groups ||
      !HeldLaunch::has_room(launch, 0, adapter.push_constant_bytes)) {
    return false;
  }
  const auto lock = recorder.enter_for_launch();
  // It must stay one dispatch, in the batch that latest() names now. Long work should also start
  // at once, as the program may be counting on the overlap.
  double most_work = kMostDispatchWorkPerCore * adapter.capabilities.core_count;
  if (!recorder.expects_follower) most_work = std::min(most_work, kMostBatchWork);
  if (Recorder::work_of(launch) > most_work / 2) return false;
  recorder.batches.commands();
  recorder.held.emplace(launch, static_cast<uint32_t>(groups), opening);
  return true;
}

bool Stream::join(const Launch& follower, const Opening& opening) {
  Recorder& recorder = current();
  const std::scoped_lock lock(recorder.mutex);
  recorder.expects_follower = false;
  return recorder.held &&
         recorder.held->join(follower, opening, recorder.context.adapter.push_constant_bytes);
}

void Stream::expect_follower() {
  Recorder& recorder = current();
  const std::scoped_lock lock(recorder.mutex);
  recorder.expects_follower = true;
}

Ticket Stream::copy(const Location& to, const Range& written, const Location& from,
                    const Range& read) {
  Recorder& recorder = current();
  const VkBufferCopy region{from.offset, to.offset, read.end - read.begin};
  const auto lock = recorder.enter();
  recorder.refuse_in_capture("copy to or from the host");
  recorder.order(std::array{Access{written, true}, Access{read, false}});
  const uint32_t start = recorder.start_timing();
  recorder.context.vkCmdCopyBuffer(recorder.batches.commands(), from.buffer->handle.get(),
                                   to.buffer->handle.get(), 1, &region);
  if (recorder.is_timing()) {
    recorder.end_timing(start, {current_operator(), KernelTime::kCopy, launch_tag(), region.size});
  }
  const Ticket ticket = latest();
  recorder.account(static_cast<double>(region.size) * kCopyCostPerByte);
  return ticket;
}

Ticket Stream::latest() const noexcept { return recorder_->batches.latest(); }

void Stream::flush() {
  const auto lock = recorder_->enter();
  recorder_->submit();
}

bool Stream::is_done(Ticket ticket) { return recorder_->batches.is_done(ticket); }

void Stream::wait(Ticket ticket) {
  Recorder& recorder = *recorder_;
  if (is_done(ticket)) return;
  {
    const auto lock = recorder.enter();
    if (recorder.is_closed)
      raise(ErrorKind::Runtime, "Hekla has shut down: the process is exiting.");
    if (ticket > recorder.batches.submitted()) recorder.submit();
    if (ticket == latest()) recorder.expect_idle_device();
  }
  recorder.batches.wait_submitted(ticket);
}

void Stream::synchronize(Ticket ticket) {
  current().refuse_in_capture("wait for the device");
  wait(ticket);
  std::unique_lock lock(recorder_->mutex);
  std::optional<Fault> fault = recorder_->faults.take();
  if (!fault) return;
  // Kernels that are still running may report the same fault again.
  lock.unlock();
  wait(latest());
  lock.lock();
  recorder_->faults.take();
  lock.unlock();
  raise(fault->kind, fault->message);
}

void Stream::set_runs_ahead_of_compiler(bool runs_ahead) {
  const auto lock = recorder_->enter();
  recorder_->runs_ahead_of_compiler = runs_ahead;
}

void Stream::begin_capture(Recording& recording, bool is_private) {
  const auto lock = recorder_->enter();
  recorder_->refuse_in_capture("begin a capture");
  if (private_recorder_) private_recorder_->refuse_in_capture("begin a capture");
  if (is_private) {
    private_recorder_ =
        std::make_unique<Recorder>(recorder_->context, recorder_->pipelines, *faults_);
    private_thread_ = std::this_thread::get_id();
  }
  Recorder& recorder = current();
  recorder.submit();
  recorder.batches.capture_into(&recording);
  recorder.is_capturing = true;
  recorder.order_all();
}

void Stream::end_capture() {
  Recorder& recorder = current();
  std::exception_ptr failure;
  try {
    const auto lock = recorder.enter();
  } catch (...) {
    failure = std::current_exception();
  }
  const std::scoped_lock lock(recorder_->mutex);
  std::unique_ptr<Recorder> finished;
  if (&recorder != recorder_.get()) {
    private_thread_ = std::thread::id();
    finished = std::move(private_recorder_);
  }
  recorder.order_all();
  recorder.submit();
  recorder.batches.capture_into(nullptr);
  recorder.is_capturing = false;
  // What ran before the capture is unknown to the hazards now.
  if (!finished) recorder.order_all();
  if (failure) std::rethrow_exception(failure);
}

bool Stream::is_capturing() const { return current().is_capturing; }

// A recording begins and ends with a barrier.
Ticket Stream::replay(const Recording& recording) {
  Recorder& recorder = current();
  const auto lock = recorder.enter();
  recorder.refuse_in_capture("replay a graph");
  if (recorder.is_closed) return latest();
  const uint32_t start = recorder.start_timing();
  recorder.submit();
  recorder.batches.replay(recording);
  recorder.hazards.clear();
  const Ticket ticket = latest();
  if (recorder.is_timing())
    recorder.end_timing(start, {"graph", KernelTime::kReplay, launch_tag()});
  return ticket;
}

Timestamp Stream::record_timestamp() {
  current().refuse_in_capture("record a timed event");
  const auto lock = recorder_->enter();
  recorder_->refuse_in_capture("record a timed event");
  const uint32_t slot = recorder_->timestamps.record(recorder_->batches.commands());
  return {latest(), slot};
}

double Stream::milliseconds_between(const Timestamp& first, const Timestamp& second) {
  synchronize(std::max(first.ticket, second.ticket));
  const std::scoped_lock lock(recorder_->mutex);
  return recorder_->timestamps.milliseconds_between(first.slot, second.slot);
}

void Stream::release(const Timestamp& timestamp) noexcept {
  if (is_forked_child()) return;
  const std::scoped_lock lock(recorder_->mutex);
  recorder_->timestamps.release(timestamp.slot);
}

ProfileMark Stream::mark_profile() {
  current().refuse_in_capture("time kernels");
  auto lock = recorder_->enter();
  recorder_->refuse_in_capture("time kernels");
  const uint32_t slot = recorder_->timestamps.record(recorder_->batches.commands());
  const size_t commands = recorder_->profile.size();
  const Ticket ticket = latest();
  lock.unlock();
  wait(ticket);
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return {slot, now.count(), commands};
}

ProfileMark Stream::start_profile() {
  ProfileMark mark = mark_profile();
  const std::scoped_lock lock(recorder_->mutex);
  recorder_->profile.add_listener();
  mark.commands = recorder_->profile.size();
  return mark;
}

std::vector<KernelTime> Stream::stop_profile(const ProfileMark& start) {
  const ProfileMark end = mark_profile();
  const std::scoped_lock lock(recorder_->mutex);
  std::vector<KernelTime> times = recorder_->profile.between(start, end);
  recorder_->timestamps.release(start.slot);
  recorder_->timestamps.release(end.slot);
  recorder_->profile.remove_listener();
  return times;
}

void Stream::close() noexcept {
  const std::scoped_lock lock(recorder_->mutex);
  recorder_->is_closed = true;
  recorder_->held.reset();
  recorder_->waiting.clear();
  try {
    recorder_->batches.wait_submitted(recorder_->batches.submitted());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a lost device is idle.
  }
}

}  // namespace hekla::gpu
