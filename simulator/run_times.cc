#include "etforge/simulator/run_times.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/trace/node_sources.h"

namespace etforge {

RunTimes::RunTimes(Timetable timetable) {
  rows_.reserve(timetable.size());
  for (std::vector<NodeTimes>& times : timetable) rows_.push_back({std::move(times)});
}

RunTimes::RunTimes(std::unique_ptr<const Log> log, ClassIndex classes)
    : log_(std::move(log)), rows_(classes), is_made_(classes) {}

const RunTimes::Row& RunTimes::row(ClassIndex rank_class) const {
  if (log_)
    std::call_once(is_made_[rank_class], [&] { rows_[rank_class] = log_->row(rank_class); });
  return rows_[rank_class];
}

NodeTimes RunTimes::of(Matching::Endpoint node) const {
  const std::optional<NodeTimes> known = log_ ? log_->find(node) : std::nullopt;
  return known ? *known : row(node.rank_class).times[node.node];
}

Nanoseconds RunTimes::end_of(ClassIndex rank_class) const {
  if (log_) return log_->end_of(rank_class);
  const std::vector<NodeTimes>& times = rows_[rank_class].times;
  return times.empty() ? 0 : std::ranges::max(times, {}, &NodeTimes::end).end;
}

Nanoseconds RunTimes::host_wait(Matching::Endpoint node) const {
  if (!log_ || log_->find(node)) return 0;
  const std::vector<Nanoseconds>& waits = row(node.rank_class).host_waits;
  return waits.empty() ? 0 : waits[node.node];
}

// The verifier has ruled out all deadlocks except those that this particular timing causes.
void check_no_stall(const Matching& matching, const Timetable& timetable) {
  for (ClassIndex rank_class = 0; rank_class < matching.classes(); ++rank_class) {
    const auto stuck = std::ranges::find_if(timetable[rank_class], [](const NodeTimes& times) {
      return times.start != NodeTimes::kNever && times.end == NodeTimes::kNever;
    });
    if (stuck == timetable[rank_class].end()) continue;
    const Rank rank = matching.first_rank(rank_class);
    const auto node = static_cast<NodeIndex>(stuck - timetable[rank_class].begin());
    throw Error(about_node(
        matching.set(), rank, node,
        {code::kAstraSlotDeadlock,
         fmt::format("the ranks take their collectives and sends in different orders, and "
                     "rank {} waits for ever at {}",
                     rank, describe_node(matching.graph(rank_class), node)),
         "`etforge generate` puts them in one order"}));
  }
}

}  // namespace etforge
