#pragma once

#include "etforge/simulator/builtin/event_queue.h"
#include "etforge/simulator/builtin/run_log.h"

namespace etforge {

// One rank's kernels and its host. It plans a whole chain of kernels as one stretch with one event,
// and cuts the stretch short if anything happens that could change it. The times are exactly those
// that an event for each kernel would give.
class DeviceRun {
 public:
  DeviceRun(RankNumber rank, RankLog& log, Nanoseconds start)
      : log_(&log), host_{start - log.graph->host_lead, log.graph->host_lead}, rank_(rank) {}

  // Whether it puts a load on the device. While no collective runs, this may be out of date.
  bool is_working() const {
    return has_load_ && (phase_ == Phase::kPlanned || phase_ == Phase::kWorking);
  }

  void begin(NodeIndex node, Nanoseconds now) {
    const RankProgram::Step& step = log_->step(node);
    stretch_ = {now, host_.done_at, 0, node, step.chain, 0};
    host_.launch(step.launch, now);
    is_slowed_ = step.role == RankProgram::Role::kModelled;
    has_load_ = step.role != RankProgram::Role::kGiven;
    phase_ = Phase::kBegun;
  }

  // For a node that is no kernel. interrupt() must have been called.
  void launch(Nanoseconds time, Nanoseconds now) { host_.launch(time, now); }

  // Ends the stretch with the kernel that is running. One that ends just now counts as that only in
  // the present's first moment. Returns whether it does, so that the caller must end it at once.
  bool interrupt(bool is_first_moment, EventQueue& events) {
    if (phase_ == Phase::kBegun) stretch_.count = 1;
    if (phase_ != Phase::kPlanned) return false;
    const Nanoseconds now = events.now();
    StretchWalk walk(*log_, stretch_);
    unsigned count = 1;
    for (; count < stretch_.count && walk.end() < now + (is_first_moment ? 0 : 1); ++count)
      walk.next();
    if (count < stretch_.count) host_ = walk.host;
    stretch_.count = count;
    work_ = static_cast<double>(walk.work);
    since_ = walk.start;
    speed_ = log_->graph->speed_beside(stretch_.collectives);
    work_end_ = walk.work_end;
    wait_ = walk.wait;
    phase_ = now < work_end_ ? Phase::kWorking : Phase::kWaiting;
    if (walk.end() == now) return true;
    schedule(phase_ == Phase::kWorking ? work_end_ : walk.end(), events);
    return false;
  }

  // Called after the last moment of the present, if a kernel has begun or the collectives changed.
  void adapt(std::size_t collectives, EventQueue& events) {
    if (!is_slowed_) collectives = 0;
    if (phase_ == Phase::kBegun) {
      plan(collectives, events);
      return;
    }
    if (phase_ == Phase::kPlanned && collectives != stretch_.collectives) interrupt(false, events);
    if (phase_ != Phase::kWorking) return;
    const double speed = log_->graph->speed_beside(collectives);
    if (speed == speed_) return;
    work_ -= static_cast<double>(events.now() - since_) * speed_;
    since_ = events.now();
    speed_ = speed;
    work_end_ = since_ + to_duration(std::max(work_ / speed_, 1.0));
    schedule(work_end_, events);
  }

  bool expects(const Event& event) const { return event.what == (Event::kOfDevice | version_); }

  // At its event. Returns the last kernel of the stretch if that has ended, and else kNoNode.
  NodeIndex reach_event(EventQueue& events) {
    if (events.now() < work_end_ + wait_) {
      phase_ = Phase::kWaiting;
      schedule(work_end_ + wait_, events);
      return kNoNode;
    }
    forget_event();
    phase_ = Phase::kIdle;
    stretch_.end = events.now();
    log_->add(stretch_);
    return stretch_.first + stretch_.count - 1;
  }

 private:
  enum class Phase : std::uint8_t {
    kIdle,
    kBegun,    // The first kernel is launched, but its speed is not yet known.
    kPlanned,  // The whole stretch has its times.
    kWorking,  // These two are of the last kernel of a stretch that was cut short.
    kWaiting,
  };

  // A wait for the host takes the load off the device, which a collective would notice.
  void plan(std::size_t collectives, EventQueue& events) {
    stretch_.collectives = collectives;
    StretchWalk walk(*log_, stretch_);
    unsigned count = 1;
    for (; count < stretch_.count && (walk.wait == 0 || collectives == 0); ++count) walk.next();
    if (count > 1) host_ = walk.host;
    stretch_.count = count;
    work_end_ = walk.work_end;
    wait_ = walk.wait;
    phase_ = Phase::kPlanned;
    schedule(collectives == 0 ? walk.end() : work_end_, events);
  }

  void forget_event() { version_ = (version_ + 1) % Event::kOfDevice; }
  void schedule(Nanoseconds time, EventQueue& events) {
    forget_event();
    events.push({time, rank_, Event::kOfDevice | version_});
  }

  RankLog* log_;
  Stretch stretch_{};
  HostClock host_;
  // Of the last kernel.
  Nanoseconds work_end_ = 0;
  Nanoseconds wait_ = 0;
  double work_ = 0;  // What was left at the time `since_`.
  Nanoseconds since_ = 0;
  double speed_ = 1;
  RankNumber rank_;
  std::uint32_t version_ = 0;
  Phase phase_ = Phase::kIdle;
  bool is_slowed_ = false;
  bool has_load_ = false;
};

}  // namespace etforge
