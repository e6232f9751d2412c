#include "etforge/analysis/report/memory_curve.h"

#include <algorithm>
#include <numeric>

#include "etforge/simulator_bridge/lowering/lowering_marks.h"

namespace etforge {
namespace {

// When the program reaches each of its nodes, and then its end. Transfers may be queued long before
// they start, so only compute nodes tell the time.
std::vector<Nanoseconds> program_clock(const Simulation& simulation, ClassIndex rank_class) {
  const Graph& graph = simulation.matching->graph(rank_class);
  const std::vector<NodeIndex> nodes = original_nodes(graph);
  std::vector<Nanoseconds> clock(nodes.size() + 1, simulation.end_of(rank_class));
  for (std::size_t i = nodes.size(); i-- > 0;) {
    clock[i] = clock[i + 1];
    if (graph.nodes[nodes[i]].type == NodeType::kCompute)
      clock[i] = std::min(clock[i], simulation.times[rank_class][nodes[i]].start);
  }
  return clock;
}

}  // namespace

Total MemoryPoint::total() const {
  return std::accumulate(by_kind.begin(), by_kind.end(), Total{0});
}

std::vector<MemoryPoint> memory_curve(const Simulation& simulation, Rank rank,
                                      std::uint32_t intervals) {
  const std::vector<MemoryEvent> events = memory_events(simulation.set->graph(rank));
  if (events.empty()) return {};
  const std::vector<Nanoseconds> clock =
      program_clock(simulation, simulation.matching->folding().class_of[rank]);
  const Nanoseconds interval = clock.back() / intervals + 1;

  std::vector<MemoryPoint> points;
  std::size_t fullest = 0;  // The highest point of the latest interval. Only its last may follow.
  std::array<__int128_t, kMemoryKinds> held{};
  for (std::size_t i = 0; i < events.size(); ++i) {
    held[static_cast<std::size_t>(events[i].kind)] += events[i].bytes;
    if (i + 1 < events.size() && events[i + 1].before == events[i].before) continue;
    MemoryPoint now{clock[std::min<std::size_t>(events[i].before, clock.size() - 1)]};
    std::ranges::transform(held, now.by_kind.begin(),
                           [](__int128_t bytes) { return std::max<__int128_t>(bytes, 0); });
    if (points.empty() || points[fullest].time / interval != now.time / interval) {
      fullest = points.size();
    } else {
      points.resize(now.total() > points[fullest].total() ? fullest : fullest + 1);
    }
    points.push_back(now);
  }
  // Memory from before the first node, such as the weights, is also held while the rank waits.
  if (events[0].before == 0 && points[0].time > 0) {
    MemoryPoint first = points[0];
    first.time = 0;
    first.by_kind[static_cast<std::size_t>(MemoryKind::kActivations)] = 0;
    points.insert(points.begin(), first);
  }
  return points;
}

}  // namespace etforge
