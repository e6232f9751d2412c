#include "etforge/simulator_bridge/model/astra_rules.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/cost/network_costs.h"
#include "etforge/simulator/group_traits.h"
#include "etforge/simulator_bridge/config/astra_algorithms.h"
#include "etforge/simulator_bridge/config/astra_unknown.h"
#include "etforge/simulator_bridge/config/custom_collectives.h"
#include "etforge/simulator_bridge/model/astra_collectives.h"
#include "etforge/simulator_bridge/model/astra_node_times.h"
#include "etforge/simulator_bridge/model/astra_phase.h"
#include "etforge/trace/group_plan.h"

namespace etforge {
namespace {

class AstraRules : public Rules {
 public:
  AstraRules(const Matching& matching, const AstraConfig& config, Diagnostics& findings)
      : matching_(matching), config_(config), findings_(findings), node_times_(matching, config) {
    group_classes_.reserve(matching.group_classes().size());
    for (const Matching::GroupClass& group_class : matching.group_classes())
      group_classes_.emplace_back(config, matching.catalogue()[group_class.ordinal],
                                  group_class.members[0].rank, group_class.members.size() == 1,
                                  approximations_);
  }

  std::optional<ResourceKind> resource_of(const Node& node) const override {
    return astra_resource_of(node);
  }

  bool start_alone(Engine& engine, Matching::Endpoint which) override {
    const std::optional<Nanoseconds> time = node_times_.of(which);
    if (time) engine.end_at(which, engine.now() + *time);
    return time.has_value();
  }

  void start_call(Engine& engine, const Matching::Call& call) override {
    const auto node_of = [&](const Matching::GroupClass::Member& member) {
      return Matching::Endpoint{member.rank_class, member.calls[call.sequence]};
    };
    times_.clear();
    for (const Matching::GroupClass::Member& member : call.group_class.members)
      times_.push_back(engine.start_of(node_of(member)));
    const Matching::Endpoint first = node_of(call.group_class.members[0]);
    const Graph& graph = matching_.graph(first.rank_class);
    const Node& node = graph.nodes[first.node];
    const std::size_t known = approximations_.size();
    group_classes_[&call.group_class - matching_.group_classes().data()].run(
        node.kind, astra_comm_size(graph, node), times_);
    if (approximations_.size() > known) report_approximations();
    for (std::size_t i = 0; i < times_.size(); ++i)
      engine.end_at(node_of(call.group_class.members[i]), std::max(times_[i], engine.now() + 1));
  }

  void start_message(Engine& engine, Matching::Endpoint send) override {
    const Graph& graph = matching_.graph(send.rank_class);
    const Node& node = graph.nodes[send.node];
    const Rank rank = matching_.first_rank(send.rank_class);
    engine.end_at(
        send, engine.now() + astra_message_time(config_, rank,
                                                static_cast<Rank>(graph.peers[node.link].of(rank)),
                                                node.bytes));
  }

 private:
  void report_approximations() {
    std::erase_if(findings_,
                  [](const Diagnostic& finding) { return finding.code == code::kApproximate; });
    for (const std::string& message : approximations_)
      findings_.push_back(
          as_warning({code::kApproximate, message, "--engine astra-sim gives the exact times"}));
  }

  const Matching& matching_;
  const AstraConfig& config_;
  Diagnostics& findings_;
  AstraNodeTimes node_times_;
  std::set<std::string> approximations_;
  std::vector<AstraCollectives> group_classes_;
  AstraCollectives::Times times_;
};

// Separates members by their coordinates, if the group's links differ from member to member.
RankTraits place_traits(const Group& group, const AstraConfig& config) {
  const Shape shape = config.shape();
  GroupPlanner planner(group, shape);
  if (!planner.is_uniform()) return coordinate_traits({Axis(1, shape.num_npus())});
  const GroupPlan plan = planner.plan_for(0);
  const bool is_on_ring = config.network[plan.factors[0].dimension].topology == Topology::kRing;
  if (plan.factors.size() == 1 && (plan.is_whole_dimensions || !is_on_ring) &&
      group.axis().digits().size() == 1)
    return {};
  std::vector<Axis> spanned;
  spanned.reserve(plan.factors.size());
  for (const GroupPlan::Factor& factor : plan.factors)
    spanned.push_back(shape.axis(factor.dimension));
  const bool is_hierarchical =
      (group.communicator() == Group::kUnnamed || group.size() == shape.num_npus()) &&
      std::ranges::none_of(kAstraCollectives, [&](CollectiveKind kind) {
        return AstraAlgorithms(config, kind).is_flat();
      });
  if (is_hierarchical) return {};
  return coordinate_traits(std::move(spanned));
}

}  // namespace

FoldOptions astra_folding(const TraceSet& set, const AstraConfig& config, FoldOptions options) {
  const auto of_peer = [&config, shape = config.shape()](Rank rank, Rank peer,
                                                         Signature& signature) {
    const std::size_t d = shape.innermost_between(rank, peer);
    signature.push_back(d);
    signature.push_back(hops_between(config.network[d], rank / shape.stride(d) % shape.sizes[d],
                                     peer / shape.stride(d) % shape.sizes[d]));
  };
  options.traits =
      link_traits(set, of_peer, [&](const Group& group) { return place_traits(group, config); });
  options.places_matter = true;
  return options;
}

std::unique_ptr<Rules> astra_rules(const Matching& matching, const AstraConfig& config,
                                   Diagnostics& findings) {
  return std::make_unique<AstraRules>(matching, config, findings);
}

Diagnostics check_astra_model(const AstraConfig& config) {
  Diagnostics findings;
  for (const std::string& key : config.settings.keys()) {
    if (is_custom_collective_key(key) || (key == "model-shared-bus" && config.is_on(key)))
      findings.push_back({code::kNotModelled,
                          fmt::format("astra-model does not model the setting `{}`", key),
                          "use --engine astra-sim"});
  }
  for (const std::string& value : AstraUnknowns::of(config).values)
    findings.push_back(
        {code::kNotModelled, "astra-model does not model " + value, "use --engine astra-sim"});
  return findings;
}

}  // namespace etforge
