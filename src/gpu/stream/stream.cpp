#include "gpu/stream/stream.h"

#include <algorithm>
#include <exception>
#include <optional>

#include "gpu/stream/sequencer.h"
#include "gpu/support/error.h"
#include "gpu/support/interruption.h"
#include "gpu/support/platform.h"

namespace hekla::gpu {

Stream::Stream(const Context& context, Pipelines& pipelines)
    : context_(context),
      is_synchronous_(settings().synchronous),
      faults_(std::make_unique<Faults>(context)),
      sequencer_(std::make_unique<Sequencer>(context, pipelines, *faults_)),
      capture_(context, pipelines, *faults_, *sequencer_),
      profiler_(*sequencer_, capture_) {}

Stream::~Stream() { close(); }

void Stream::dispatch(const Dispatch& dispatch) {
  capture_.sequencer().dispatch(dispatch);
  if (is_synchronous_ && !is_capturing()) synchronize();
}

bool Stream::with_pending(const PendingAction& action) {
  return capture_.sequencer().with_pending(action);
}

bool Stream::forget(const Range& freed) noexcept {
  const bool is_read_live = sequencer_->forget(freed);
  return (is_capturing() && capture_.sequencer().forget(freed)) || is_read_live;
}

uint64_t Stream::flushes() const noexcept { return capture_.sequencer().flushes(); }

Ticket Stream::copy(const Location& to, const Range& written, const Location& from,
                    const Range& read) {
  capture_.refuse("copy to or from the host");
  const auto lock = sequencer_->enter();
  sequencer_->recorder().copy(to, written, from, read);
  return recorded();
}

Ticket Stream::latest() {
  sequencer_->flush_pending();
  return recorded();
}

Ticket Stream::recorded() const noexcept { return sequencer_->batches().latest(); }

void Stream::flush() {
  const auto lock = sequencer_->enter();
  sequencer_->recorder().submit();
}

bool Stream::is_done(Ticket ticket) { return sequencer_->batches().is_done(ticket); }

void Stream::wait(Ticket ticket) { sequencer_->wait(ticket); }

bool Stream::query(Ticket ticket) {
  if (!is_done(ticket)) return false;
  raise_faults();
  return true;
}

void Stream::synchronize(Ticket ticket) {
  capture_.refuse("wait for the device");
  context_.refuse_if_lost();
  wait(ticket);
  raise_faults();
}

void Stream::synchronize_writes(const Range& range) {
  auto lock = sequencer_->enter();
  const Ticket ticket = sequencer_->recorder().last_write(range);
  lock.unlock();
  synchronize(ticket);
}

double Stream::take_longest_dispatch() { return capture_.sequencer().take_longest_dispatch(); }

void Stream::raise_faults() {
  auto lock = sequencer_->lock();
  faults_->collect(sequencer_->batches());
  if (!faults_->is_pending()) return;
  // Kernels that are still running may report the same fault again.
  lock.unlock();
  wait(latest());
  lock.lock();
  faults_->collect(sequencer_->batches());
  const std::optional<std::string> fault = faults_->take();
  lock.unlock();
  if (fault) raise(ErrorKind::Fault, *fault);
}

void Stream::set_runs_ahead_of_compiler(bool runs_ahead) {
  sequencer_->set_runs_ahead_of_compiler(runs_ahead);
}

Ticket Stream::replay(const Recording& recording) {
  capture_.refuse("replay a graph");
  return sequencer_->replay(recording);
}

Timestamp Stream::record_timestamp() {
  capture_.refuse("record a timed event");
  const auto lock = sequencer_->enter();
  const uint32_t slot = sequencer_->recorder().record_timestamp();
  return {recorded(), slot};
}

double Stream::milliseconds_between(const Timestamp& first, const Timestamp& second) {
  synchronize(std::max(first.ticket, second.ticket));
  const auto lock = sequencer_->lock();
  return sequencer_->profile().timestamps().milliseconds_between(first.slot, second.slot);
}

void Stream::release(const Timestamp& timestamp) noexcept {
  if (is_forked_child()) return;
  const auto lock = sequencer_->lock();
  sequencer_->profile().timestamps().release(timestamp.slot);
}

std::vector<std::string> Stream::finish() {
  // Whoever found the device lost has been told.
  if (context_.is_lost()) return {};
  const Uninterrupted at_exit;
  try {
    if (!sequencer_->recorder().is_closed()) wait(latest());
  } catch (const std::exception& error) {
    return {error.what()};
  }
  const auto lock = sequencer_->lock();
  faults_->collect(sequencer_->batches());
  return faults_->take_unheard();
}

void Stream::close() noexcept { sequencer_->close(); }

}  // namespace hekla::gpu
