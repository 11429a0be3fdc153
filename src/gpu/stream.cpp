#include "gpu/stream.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstring>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

#include "gpu/batches.h"
#include "gpu/device.h"
#include "gpu/faults.h"
#include "gpu/hazards.h"
#include "gpu/held_launch.h"
#include "gpu/interruption.h"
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

// A launch whose kernel the driver has had no memory for this often is given up, so that the
// device's tensors can be read again.
constexpr int kMostFailedBuilds = 8;

using Groups = WaitingLaunches::Groups;

uint64_t bytes_touched(std::span<const Access> accesses) {
  uint64_t bytes = 0;
  for (const Access& access : accesses) bytes += access.range.end - access.range.begin;
  return bytes;
}

[[noreturn]] void raise_in_capture(const char* action) {
  raise(ErrorKind::Runtime, current_operator(), ": cannot ", action,
        " while a graph is being captured, because the captured work has not run. Do it before "
        "the capture, or after a replay.");
}

}  // namespace

// All that the stream's lock guards.
//
// When the driver lacks memory, a launch either raises and does nothing, or returns and runs. One
// that cannot be recorded after its call has returned waits, and the next command tries it again.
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
    add_held();
    return lock;
  }

  void add_held() {
    if (!held) return;
    HeldLaunch last = *held;
    held.reset();
    const OperatorScope scope(last.operator_name);
    add(last.finish(), {last.groups, true});
  }

  // Takes the lock for anything else, which must come after every launch.
  std::unique_lock<std::mutex> enter() {
    std::unique_lock lock = enter_for_launch();
    record_waiting(true);
    batches.keep_promise();
    return lock;
  }

  void add(const Launch& launch, Groups groups) {
    Pipeline& pipeline = pipelines.request(launch.variant_);
    if (Recording* capture = batches.capture()) {
      add_to_capture(*capture, launch, pipeline, groups);
    } else if (waiting.empty() && pipeline.is_ready) {
      try {
        record(launch, pipeline, groups);
      } catch (const std::exception&) {
        context.refuse_if_lost();
        if (!groups.was_held && groups.first == 0) throw;
        put_off(launch, pipeline, groups);
      }
    } else if (!is_closed) {
      add_behind_waiting(launch, pipeline, groups);
    }
  }

  static double work_of(const Launch& launch, bool emulates_float64) {
    return static_cast<double>(bytes_touched(launch.accesses_)) *
               (emulates_float64 ? kEmulatedByteWork : 1) +
           launch.operations_ / kOperationsPerByte;
  }

  // Only a launch that is large enough for the answer to depend on it looks up its kernel.
  bool has_more_work(const Launch& launch, double limit) {
    if (work_of(launch, lacks_float64) <= limit) return false;
    if (work_of(launch, false) > limit || is_closed) return true;
    Pipeline& pipeline = pipelines.request(launch.variant_);
    pipelines.finish(pipeline);
    return pipeline.emulates_float64;
  }

  // Waits for a software driver that has fallen behind. Call it without the lock.
  void keep_pace() {
    {
      const auto lock = enter_for_launch();
      if (backlog_ + work_ <= kMostSoftwareBacklog || is_capturing || is_closed) return;
      // The batch may be the one in which the oldest of them is expected.
      if (!waiting.empty()) return;
      try_submit();
      backlog_ = 0;
    }
    batches.wait_submitted(batches.submitted());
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
    if (++commands_ < command_limit_ && work_ < work_limit_) return;
    try_submit();
    command_limit_ = std::min(2 * command_limit_, kMostBatchCommands);
    work_limit_ = std::min(2 * work_limit_, kMostBatchWork);
  }

  // Raises only if the device is lost.
  void try_submit() {
    if (!batches.is_recording() || is_closed) return;
    // Downloads and faults must be visible to the host once the batch has finished.
    barrier(batches.commands(), VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    bound_ = nullptr;
    commands_ = 0;
    if (!is_capturing) backlog_ += work_;
    work_ = 0;
    batches.submit();
    if (!is_capturing) faults.collect();
  }

  void submit() {
    try_submit();
    if (!is_closed) batches.resend();
  }

  void refuse_in_capture(const char* action) const {
    if (is_capturing) raise_in_capture(action);
  }

  void expect_idle_device() {
    command_limit_ = kFirstBatchCommands;
    work_limit_ = kFirstBatchWork;
  }

  [[nodiscard]] bool is_timing() const { return profile.is_on() && !is_capturing; }
  uint32_t start_timing() {
    if (!is_timing()) return 0;
    timestamps.reserve(2);
    return timestamps.record(batches.commands());
  }
  void end_timing(uint32_t start, KernelTime command) {
    profile.add(std::move(command), start, timestamps.record(batches.commands()));
  }

  const Context& context;
  Pipelines& pipelines;
  VkPipelineLayout layout;
  const bool always_waits = settings().disabled.barrier_elision;
  const bool is_synchronous = settings().synchronous;
  const bool fuses = !settings().disabled.fusion && !is_synchronous;
  const bool is_software = context.adapter.capabilities.is_software();
  const bool may_wait_after_launch = is_synchronous || is_software;
  const bool lacks_float64 = !context.adapter.capabilities.float64;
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
  // Advances `groups.first` as it goes, so that a failed call can be resumed.
  void record(const Launch& launch, const Pipeline& pipeline, Groups& groups);

  void add_to_capture(Recording& capture, const Launch& launch, Pipeline& pipeline, Groups groups) {
    try {
      pipelines.finish(pipeline);
      for (const Access& access : launch.accesses_) capture.touched.push_back(access.range.begin);
      record(launch, pipeline, groups);
    } catch (...) {
      if (groups.was_held || groups.first != 0) capture.lacks_commands = true;
      throw;
    }
  }

  void put_off(const Launch& launch, Pipeline& pipeline, const Groups& groups) {
    batches.promise();
    waiting.push(launch, pipeline, groups, work_of(launch, pipeline.emulates_float64));
  }

  void add_behind_waiting(const Launch& launch, Pipeline& pipeline, const Groups& groups) {
    put_off(launch, pipeline, groups);
    try {
      record_waiting(!runs_ahead_of_compiler);
    } catch (const std::exception&) {
      if (groups.was_held || waiting.empty()) throw;
      if (waiting.newest().groups.first != 0) return;
      waiting.pop_newest();
      throw;
    }
    try {
      if (waiting.empty()) batches.keep_promise();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): enter() tries again.
    }
  }

  void record_waiting(bool all) {
    while (!waiting.empty() && (all || waiting.is_due())) {
      WaitingLaunches::Item& oldest = waiting.oldest();
      const OperatorScope scope(oldest.operator_name);
      build_oldest();
      record(oldest.launch, oldest.pipeline, oldest.groups);
      waiting.pop_oldest();
    }
  }

  // A launch whose kernel cannot be built raises, and those behind it keep their places.
  void build_oldest() {
    WaitingLaunches::Item& oldest = waiting.oldest();
    try {
      pipelines.finish(oldest.pipeline);
    } catch (const std::exception&) {
      const bool may_pass = Pipelines::is_worth_retrying(oldest.pipeline);
      if (may_pass && ++oldest.failed_builds < kMostFailedBuilds) throw;
      waiting.pop_oldest();
      if (!may_pass) throw;
      raise(ErrorKind::Runtime, current_operator(), ": the driver has had no memory to build this ",
            "operator's kernel in ", kMostFailedBuilds, " attempts, so it will not run. Its ",
            "result, and all that is computed from it, is wrong. Other tensors are intact.");
    }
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

void Stream::Recorder::record(const Launch& launch, const Pipeline& pipeline, Groups& groups) {
  const Context& vk = context;
  const Capabilities& device = vk.adapter.capabilities;

  const uint32_t total = groups.count;
  const double work = work_of(launch, pipeline.emulates_float64.load(std::memory_order_relaxed));
  const double pieces = std::ceil(work / (kMostDispatchWorkPerCore * device.core_count));
  const bool is_split = pieces > 1 && !groups.was_held;
  const uint32_t step = std::min(
      device.max_groups, is_split ? static_cast<uint32_t>(std::ceil(total / pieces)) : total);

  const std::span parameters(launch.parameters_.data(), launch.size_);
  const bool is_pushed = Launch::kHeaderBytes + parameters.size() <= vk.adapter.push_constant_bytes;
  PushConstants constants;
  if (is_pushed) std::ranges::copy(parameters, constants.parameters.begin());
  // The kernel's block is padded to its 8-byte alignment.
  const size_t pushed = Launch::kHeaderBytes + (is_pushed ? (parameters.size() + 7) & ~7U : 8);

  constants.label = is_capturing ? History::kReplayLabel : vk.history.next_label();
  constants.fault_address = faults.address();
  order(launch.accesses_);
  const uint32_t start = start_timing();
  while (groups.first < total) {
    if (!is_pushed) {
      if (!batches.has_room_for_parameters(parameters.size())) submit();
      if (is_closed) return;
      const uint64_t address = batches.store_parameters(parameters);
      std::memcpy(constants.parameters.data(), &address, sizeof address);
    }
    const uint32_t count = std::min(step, total - groups.first);
    VkCommandBuffer commands = batches.commands();
    bind(commands, pipeline);
    constants.first_group = groups.first;
    vk.vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                          static_cast<uint32_t>(pushed), &constants);
    vk.begin_label(commands, current_operator());
    vk.vkCmdDispatch(commands, count, 1, 1);
    vk.end_label(commands);
    groups.first += count;
    if (is_timing() && groups.first == total) {
      end_timing(start, {current_operator(), pipeline.description, launch.tag_,
                         bytes_touched(launch.accesses_), launch.operations_});
    }
    account(work * count / total);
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
    recorder.add(launch, {groups, false});
  }
  if (!recorder.may_wait_after_launch) return;
  if (recorder.is_software) recorder.keep_pace();
  if (recorder.is_synchronous && !recorder.is_capturing) synchronize();
}

bool Stream::hold(const Launch& launch, int64_t groups, const Opening& opening) {
  Recorder& recorder = current();
  const Adapter& adapter = recorder.context.adapter;
  if (!recorder.fuses || groups > adapter.capabilities.max_groups ||
      !HeldLaunch::has_room(launch, 0, adapter.push_constant_bytes)) {
    return false;
  }
  if (recorder.is_software) recorder.keep_pace();
  const auto lock = recorder.enter_for_launch();
  // It must stay one dispatch, in the batch that latest() names now. Long work should also start
  // at once, as the program may be counting on the overlap.
  double most_work = kMostDispatchWorkPerCore * adapter.capabilities.core_count;
  if (!recorder.expects_follower) most_work = std::min(most_work, kMostBatchWork);
  if (recorder.has_more_work(launch, most_work / 2)) return false;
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
    // Work that has been submitted finishes, whatever keeps later launches from being recorded.
    const auto lock =
        ticket > recorder.batches.submitted() ? recorder.enter() : std::unique_lock(recorder.mutex);
    if (recorder.is_closed)
      raise(ErrorKind::Runtime, "Hekla has shut down: the process is exiting.");
    if (ticket > recorder.batches.submitted()) recorder.submit();
    if (ticket == latest()) recorder.expect_idle_device();
  }
  recorder.batches.wait_submitted(ticket);
}

void Stream::synchronize(Ticket ticket) {
  current().refuse_in_capture("wait for the device");
  recorder_->context.refuse_if_lost();
  wait(ticket);
  std::unique_lock lock(recorder_->mutex);
  if (!faults_->is_pending()) return;
  // Kernels that are still running may report the same fault again.
  lock.unlock();
  wait(latest());
  lock.lock();
  const std::optional<Fault> fault = faults_->take();
  lock.unlock();
  if (fault) raise(fault->kind, fault->message);
}

void Stream::set_runs_ahead_of_compiler(bool runs_ahead) {
  const auto lock = recorder_->enter();
  recorder_->runs_ahead_of_compiler = runs_ahead;
}

void Stream::begin_capture(Recording& recording, bool is_private) {
  const auto lock = recorder_->enter();
  recorder_->refuse_in_capture("begin a capture");
  if (private_recorder_) raise_in_capture("begin a capture");
  if (is_private) {
    private_recorder_ =
        std::make_unique<Recorder>(recorder_->context, recorder_->pipelines, *faults_);
    private_thread_ = std::this_thread::get_id();
  }
  Recorder& recorder = current();
  recorder.submit();
  recorder.batches.capture_into(&recording);
  recorder.is_capturing = true;
  // A replay may follow any command.
  recorder.hazards.assume_everything();
}

void Stream::end_capture() {
  Recorder& recorder = current();
  std::exception_ptr failure;
  {
    const std::scoped_lock lock(recorder.mutex);
    try {
      recorder.add_held();
    } catch (...) {
      failure = std::current_exception();
    }
    recorder.try_submit();
    recorder.batches.capture_into(nullptr);
    recorder.is_capturing = false;
    // What ran before the capture is unknown to the hazards now.
    recorder.hazards.assume_everything();
  }
  if (&recorder != recorder_.get()) {
    const std::scoped_lock lock(recorder_->mutex);
    private_thread_ = std::thread::id();
    private_recorder_.reset();
  }
  if (failure) std::rethrow_exception(failure);
}

bool Stream::is_capturing() const { return current().is_capturing; }

Ticket Stream::replay(const Recording& recording) {
  Recorder& recorder = current();
  const auto lock = recorder.enter();
  recorder.refuse_in_capture("replay a graph");
  if (recorder.is_closed) return latest();
  const uint32_t start = recorder.start_timing();
  recorder.submit();
  recorder.faults.collect();
  {
    const OperatorScope scope(History::kReplay);
    recorder.context.history.next_label();
  }
  recorder.batches.replay(recording);
  recorder.hazards.assume_everything();
  const Ticket ticket = latest();
  try {
    if (recorder.is_timing()) {
      recorder.end_timing(start, {"graph", KernelTime::kReplay, launch_tag()});
    }
  } catch (const std::exception&) {
    // The graph runs, and its owner needs the ticket. Only the profile goes without it.
    recorder.timestamps.release(start);
  }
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
  // PyTorch's profiler would swallow the exception.
  const Uninterrupted uninterrupted;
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
  const auto stop_listening = [&] {
    const std::scoped_lock lock(recorder_->mutex);
    recorder_->timestamps.release(start.slot);
    recorder_->profile.remove_listener();
  };
  std::vector<KernelTime> times;
  try {
    const ProfileMark end = mark_profile();
    const std::scoped_lock lock(recorder_->mutex);
    recorder_->timestamps.release(end.slot);
    times = recorder_->profile.between(start, end);
  } catch (...) {
    stop_listening();
    throw;
  }
  stop_listening();
  return times;
}

void Stream::close() noexcept {
  const Uninterrupted under_the_lock;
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
