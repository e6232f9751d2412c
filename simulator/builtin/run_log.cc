#include "etforge/simulator/builtin/run_log.h"

namespace etforge {

GraphLog::GraphLog(const Graph& graph, const IssueOrder& order, const Stack& stack,
                   std::size_t rank_count)
    : program(graph, order, stack.host),
      ranks(rank_count),
      host_lead(to_duration(stack.host.lead)),
      load_of_collective(static_cast<std::uint64_t>(stack.communication_share * kFullDevice)),
      slots(program.slots * ranks),
      stretches(program.chains * ranks) {}

RunTimes::Row RunLog::row(ClassIndex rank_class) const {
  const RankLog& log = ranks[rank_class];
  RunTimes::Row row{std::vector<NodeTimes>(log.graph->program.steps.size())};
  for (NodeIndex index = 0; index < row.times.size(); ++index) {
    if (const std::optional<NodeTimes> times = find({rank_class, index})) row.times[index] = *times;
  }
  const auto fill_in = [&](const Stretch& stretch) {
    const NodeIndex last = stretch.first + stretch.count - 1;
    StretchWalk walk(log, stretch);
    for (NodeIndex index = stretch.first; index <= last; ++index) {
      if (index > stretch.first) walk.next();
      row.times[index] = {walk.start + walk.wait - start,
                          (index == last ? stretch.end : walk.end()) - start};
      if (walk.wait == 0) continue;
      row.host_waits.resize(row.times.size());
      row.host_waits[index] = walk.wait;
    }
  };
  for (std::uint32_t chain = 0; chain < log.graph->program.chains; ++chain)
    fill_in(log.graph->stretches[log.place_of(chain)]);
  std::ranges::for_each(log.later_stretches, fill_in);
  return row;
}

std::optional<NodeTimes> RunLog::find(Matching::Endpoint node) const {
  const RankLog& log = ranks[node.rank_class];
  if (log.step(node.node).is_kernel()) return std::nullopt;
  const NodeTimes& times = log.times_of(node.node);
  return NodeTimes{times.start - start, times.end - start};
}

}  // namespace etforge
