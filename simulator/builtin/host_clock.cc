#include "etforge/simulator/builtin/host_clock.h"

#include <algorithm>

#include "etforge/trace/duration.h"
#include "etforge/trace/model_facts.h"

namespace etforge {

HostClocks::HostClocks(const Matching& matching, const Stack::Host& costs)
    : matching_(matching),
      costs_(costs),
      clocks_(matching.classes(), -to_duration(costs.lead)),
      launches_(matching.set().graphs.size()) {
  constexpr std::size_t kSlots = 509;
  if (costs.launch_time + costs.expert_time + costs.routing_time == 0) return;
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    if (model_facts(matching.set().graphs[i]).parameters > 0) launches_[i].resize(kSlots);
  }
}

Nanoseconds launch_time(const Graph& graph, const Node& node, const Stack::Host& costs) {
  const Annotations notes = Annotations::decode(graph.extras(node));
  if (notes.pass == Pass::kNone || notes.is_captured) return 0;
  double time = costs.launch_time;
  if (notes.is_grouped && !notes.shape.empty())
    time += costs.expert_time * static_cast<double>(notes.shape[0]);
  if (notes.op == OperatorClass::kRouting) time += costs.routing_time;
  return to_duration(time);
}

Nanoseconds HostClocks::launch(ClassIndex rank_class, const Node& node, Nanoseconds now) {
  std::vector<Launch>& known =
      launches_[matching_.set().graph_of[matching_.first_rank(rank_class)]];
  if (known.empty() || has_own_time(node)) return 0;
  Launch& launch = known[static_cast<std::size_t>(node.extras) % known.size()];
  if (launch.extras != node.extras)
    launch = {node.extras, launch_time(matching_.graph(rank_class), node, costs_)};
  if (launch.time == 0) return 0;
  Nanoseconds& clock = clocks_[rank_class];
  clock = std::max(clock, now - static_cast<Nanoseconds>(costs_.lead)) + launch.time;
  return std::max<Nanoseconds>(clock - now, 0);
}

}  // namespace etforge
