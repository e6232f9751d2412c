#include "etforge/simulator_bridge/lowering/expand.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "etforge/cost/network_costs.h"
#include "etforge/simulator_bridge/lowering/collective_steps.h"
#include "etforge/simulator_bridge/lowering/serial_compute.h"
#include "etforge/trace/duration.h"

namespace etforge {
namespace {

// What each graph's uneven all-to-alls send. Every member reads the rows of all the others.
class SentSizes {
 public:
  explicit SentSizes(const TraceSet& set)
      : set_(set), rows_(set.graphs.size()), are_read_(set.graphs.size()) {}

  std::span<const Bytes> of(GraphIndex index, const Node& call) {
    std::call_once(are_read_[index], [&] {
      const Graph& graph = set_.graphs[index];
      for (const Node& node : graph.nodes) {
        if (node.is_collective() && !rows_[index].contains(node.extras) && is_uneven(graph, node))
          rows_[index][node.extras] = Annotations::decode(graph.extras(node)).send_sizes;
      }
    });
    return rows_[index].at(call.extras);
  }

 private:
  const TraceSet& set_;
  std::vector<std::map<StringId, std::vector<Bytes>>> rows_;
  std::vector<std::once_flag> are_read_;
};

struct Context {
  const TraceSet& source;
  const ExpandOptions& options;
  Shape shape;
  GroupCatalogue catalogue;
  IssueOrders issue_orders;
  CollectiveRules rules;
  mutable SentSizes sent_sizes{source};
};

// A set of ranks that get the same expansion, represented by the first.
struct ExpansionClass {
  Rank rank;
  std::vector<GroupPlan> plans;  // By group.
};

bool has_all_to_all(const TraceSet& set,
                    const std::function<bool(const Graph&, const Node&)>& is_sought) {
  return std::ranges::any_of(set.graphs, [&](const Graph& graph) {
    return std::ranges::any_of(graph.nodes, [&](const Node& node) {
      return node.kind == CollectiveKind::kAllToAll && is_sought(graph, node);
    });
  });
}

// Splits the ranks of each graph by how their groups lie on the network.
std::vector<ExpansionClass> place(const Context& context, std::vector<GraphIndex>& placement_of) {
  const TraceSet& source = context.source;
  std::vector<GroupPlanner> planners;
  planners.reserve(context.catalogue.size());
  for (std::uint32_t i = 0; i < context.catalogue.size(); ++i)
    planners.emplace_back(context.catalogue[i], context.shape);

  const bool all_differ = source.graphs.size() == source.num_npus();
  // The relayed sizes of an uneven all-to-all depend on what the other members send.
  const bool has_uneven = !all_differ && has_all_to_all(source, is_uneven);
  placement_of = has_uneven ? fold(source, context.options.folding).class_of : source.graph_of;
  if (!all_differ && !std::ranges::all_of(planners, &GroupPlanner::is_uniform)) {
    const bool has_messages =
        context.rules.may_need_rings() ||
        has_all_to_all(source, [](const Graph&, const Node& node) { return node.is_collective(); });
    std::map<GroupPlan, std::uint32_t> plan_numbers;
    SignatureTable table;
    for (Rank rank = 0; rank < source.num_npus(); ++rank) {
      std::vector<std::uint32_t> signature = {placement_of[rank]};
      for (const std::uint32_t ordinal : context.catalogue.ordinals(source.graph_of[rank])) {
        if (planners[ordinal].is_uniform()) continue;
        const GroupPlan plan = planners[ordinal].plan_for(rank);
        signature.push_back(plan_numbers.emplace(plan, plan_numbers.size()).first->second);
        // Peers in a list are named by rank.
        const bool is_listed = std::ranges::any_of(
            plan.factors, [](const auto& factor) { return !factor.group.is_axis(); });
        if (has_uneven || (has_messages && is_listed)) signature.push_back(rank);
      }
      placement_of[rank] = table.number(signature);
    }
  }

  const std::vector<Rank> firsts = renumber(placement_of);
  check_nodes_held(source, firsts, context.options.folding.limits);
  std::vector<ExpansionClass> placements;
  for (const Rank rank : firsts) {
    placements.push_back({rank, {}});
    for (const std::uint32_t ordinal : context.catalogue.ordinals(source.graph_of[rank])) {
      placements.back().plans.push_back(planners[ordinal].plan_for(rank));
    }
  }
  return placements;
}

class GraphExpander {
 public:
  GraphExpander(const Context& context, const ExpansionClass& placement, Graph& out,
                std::vector<NodeIndex>& originals)
      : context_(context),
        config_(context.options.config),
        placement_(placement),
        index_(context.source.graph_of[placement.rank]),
        source_(context.source.graphs[index_]),
        out_(out),
        originals_(originals),
        groups_(out.groups),
        peers_(out.peers),
        uses_roofline_(config_.is_on("roofline-enabled")),
        delays_endpoints_(config_.number("endpoint-delay", 1) != 0),
        least_message_size_(config_.least_message_size()),
        compute_times_(serial_compute_times(source_, context.issue_orders[index_])),
        sequence_(source_.size()),
        native_links_(source_.groups.size() * kCollectiveKinds, kNoLink),
        peer_links_(source_.peers.size(), kNoLink) {
    for (const std::vector<NodeIndex>& calls : context.issue_orders[index_].collectives) {
      for (std::uint32_t k = 0; k < calls.size(); ++k) sequence_[calls[k]] = k;
    }
  }

  // Returns the host time that it hid.
  Nanoseconds run() {
    out_.header = source_.header;
    out_.strings = source_.strings;
    out_.nodes.reserve(source_.size());
    out_.dependency_starts.reserve(source_.size() + 1);
    out_.dependencies.reserve(source_.dependencies.size());
    originals_.reserve(source_.size());
    std::vector<NodeIndex> new_index(source_.size());
    std::vector<std::uint32_t> added_edges;
    for (NodeIndex index = 0; index < source_.size(); ++index) {
      steps_.clear();
      rewrite(index);
      append_steps(index, added_edges);
      new_index[index] = out_.size() - 1;
    }
    auto added = added_edges.begin();
    for (std::size_t i = 0; !added_edges.empty() && i < out_.dependencies.size(); ++i) {
      Dependency& edge = out_.dependencies[i];
      if (added != added_edges.end() && *added == i) {
        ++added;
      } else {
        edge = Dependency(new_index[edge.parent()], edge.is_control());
      }
    }
    if (!source_.carried.by_node.empty()) {
      out_.carried = {std::vector<std::string_view>(out_.size()), source_.carried.owner};
      for (NodeIndex index = 0; index < source_.size(); ++index)
        out_.carried.by_node[new_index[index]] = source_.carried.of(index);
    }
    if (source_.nodes.empty()) {
      Node idle = pause(0);
      idle.name = out_.strings.add("idle");
      idle.forms = standard_forms(idle);
      out_.append(idle);
      originals_.push_back(kNoNode);
    }
    return hidden_host_time_;
  }

 private:
  static constexpr std::uint32_t kNoLink = ~std::uint32_t{0};

  // A compute node that takes this long, whether ASTRA-sim reads durations or uses its roofline.
  Node pause(Nanoseconds duration) const {
    return fit_roofline({.duration = duration, .type = NodeType::kCompute});
  }

  // Returns a wait that holds the communication resource. In ASTRA-sim only a broadcast can do so.
  Node wait(Nanoseconds duration) {
    const Group all = Group(Axis(1, context_.shape.num_npus())).with_communicator(Group::kUnnamed);
    return {.duration = duration,
            .link = groups_.index_of(all),
            .type = NodeType::kCollective,
            .kind = CollectiveKind::kBroadcast,
            .stands_alone = true};
  }

  // A recorded transfer of unknown size is lowered to the smallest that works, which only
  // synchronises the ranks. This adds a wait before it for the rest of the recorded time.
  void keep_time_if_size_is_unknown(const Node& node) {
    if (steps_.empty() || node.bytes > 0 || !has_own_time(node) ||
        !is_amount_unknown(source_, node))
      return;
    double meeting = 0;
    for (std::size_t i = 0; node.is_collective() && i < placement_.plans[node.link].factors.size();
         ++i) {
      const auto& [group, d] = placement_.plans[node.link].factors[i];
      const double steps =
          (group.size() - 1) * (node.kind == CollectiveKind::kAllReduce ? 2.0 : 1.0);
      meeting += steps * hops_between(config_.network[d], 0, 1) * config_.network[d].link.latency;
    }
    if (const double rest = static_cast<double>(node.duration) - meeting; rest > 0)
      steps_.insert(steps_.begin(), wait(to_duration(rest)));
  }

  Node fit_roofline(Node node) const {
    if (!uses_roofline_) return node;
    const double peak = config_.peak_flops();
    const auto flops_for = [&](double nanoseconds) {
      return static_cast<Flops>(std::min(std::ceil(nanoseconds * peak), 0x1p62));
    };
    if (!node.has_work()) node.flops = flops_for(static_cast<double>(node.duration));
    // The roofline needs FLOPs and bytes above 0, and a root must last a nanosecond.
    node.bytes = std::max<Bytes>(node.bytes, 1);
    const bool moves_enough = static_cast<double>(node.bytes) >= 2 * config_.number("local-mem-bw");
    node.flops = std::max(node.flops, moves_enough ? 1 : flops_for(2));
    return node;
  }

  void rewrite(NodeIndex index) {
    Node node = source_.nodes[index];
    const bool was_on_host = std::exchange(node.on_host, false);
    if (node.is_collective()) {
      rewrite_collective(index);
    } else if (node.is_message()) {
      rewrite_message(node);
    } else if (node.is_memory()) {
      // ASTRA-sim's own memory nodes end in an exception.
      const Link& link = context_.options.remote_memory;
      steps_.push_back(
          wait(to_duration(link.latency + static_cast<double>(node.bytes) / link.bandwidth)));
    } else if (was_on_host) {
      if (node.origin != DurationOrigin::kRecorded)
        hidden_host_time_ += node.duration - compute_times_[index];
      steps_.push_back(pause(compute_times_[index]));
    } else if (node.type == NodeType::kCompute) {
      if (!compute_times_.empty()) node.duration = compute_times_[index];
      steps_.push_back(fit_roofline(node));
    }
    if (node.is_collective() || node.type == NodeType::kSend) keep_time_if_size_is_unknown(node);
    if (steps_.empty()) steps_.push_back(pause(0));
    if (!delays_endpoints_ && steps_[0].is_collective() && source_.parents(index).empty())
      steps_.insert(steps_.begin(), pause(0));
  }

  void rewrite_message(Node node) {
    const Peer& peer = source_.peers[node.link];
    if (peer.kind == Peer::Kind::kShift ? peer.value == 0
                                        : peer.of(placement_.rank) == placement_.rank)
      return;
    std::uint32_t& link = peer_links_[node.link];
    if (link == kNoLink) link = peers_.index_of(peer);
    node.link = link;
    node.bytes = std::max(node.bytes, least_message_size_);
    steps_.push_back(node);
  }

  void rewrite_collective(NodeIndex index) {
    const Node& node = source_.nodes[index];
    const Group& group = source_.groups[node.link];
    if (group.size() == 1) return;
    // Most calls stay unchanged. Once one of this kind on this group has, reuse its group index.
    std::uint32_t& native_link =
        native_links_[node.link * kCollectiveKinds + static_cast<unsigned>(node.kind)];
    const bool is_plain = node.kind != CollectiveKind::kAllToAll &&
                          context_.rules.takes(node.kind, node.bytes, group.size());
    if (is_plain && native_link != kNoLink) {
      steps_.push_back(as_collective(node.kind, node.bytes, native_link, node));
      return;
    }

    const std::uint32_t ordinal = context_.catalogue.ordinals(index_)[node.link];
    CollectiveCall call{node.kind, node.bytes, group, placement_.plans[node.link], placement_.rank};
    if (is_uneven(source_, node))
      call.sizes_from = [&](Rank member) { return send_sizes(member, ordinal, sequence_[index]); };
    const std::vector<CollectiveStep> steps = context_.rules.steps_for(call);
    for (const CollectiveStep& step : steps) {
      if (step.type != NodeType::kCollective) {
        steps_.push_back({.bytes = std::max(step.bytes, least_message_size_),
                          .tag = kFirstOwnTag + (std::int64_t{ordinal} << 32U) + sequence_[index],
                          .link = peers_.index_of(step.peer),
                          .type = step.type});
        continue;
      }
      const bool stays = steps.size() == 1 && step.kind == node.kind;
      const std::uint32_t link = groups_.index_of(step.group.with_communicator(ordinal));
      steps_.push_back(as_collective(step.kind, step.bytes, link, stays ? node : Node{}));
      if (step.by_involved_dim) {
        steps_.back().forms.link = {};
      } else if (stays && is_plain) {
        native_link = link;
      }
    }
  }

  static Node as_collective(CollectiveKind kind, Bytes bytes, std::uint32_t link,
                            const Node& timed_as) {
    return {.duration = timed_as.duration,
            .bytes = bytes,
            .link = link,
            .type = NodeType::kCollective,
            .kind = kind,
            .origin = timed_as.origin,
            .forms = {.link = AttributeType::kString}};
  }

  std::span<const Bytes> send_sizes(Rank member, std::uint32_t ordinal, std::uint32_t sequence) {
    const GraphIndex index = context_.source.graph_of[member];
    const std::vector<std::uint32_t>& ordinals = context_.catalogue.ordinals(index);
    const auto link =
        static_cast<std::size_t>(std::ranges::find(ordinals, ordinal) - ordinals.begin());
    const Graph& graph = context_.source.graphs[index];
    const Node& node = graph.nodes[context_.issue_orders[index].collectives[link][sequence]];
    return context_.sent_sizes.of(index, node);
  }

  // Ids move up by the number of nodes added before them, which undo_lowering() reverses.
  void append_steps(NodeIndex index, std::vector<std::uint32_t>& added_edges) {
    const Node& original = source_.nodes[index];
    if (original.id + out_.size() + steps_.size() < original.id ||
        out_.size() >= context_.options.folding.limits.max_nodes) {
      exceed_limit("lowering for ASTRA-sim gives a rank too many nodes", "max_nodes",
                   context_.options.folding.limits.max_nodes);
    }
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      Node& step = steps_[i];
      const bool is_last = i + 1 == steps_.size();
      const bool is_unnamed = step.is_collective() && !present(step.forms.link);
      step.forms = standard_forms(step);
      if (is_unnamed) step.forms.link = {};
      step.id = original.id + (out_.size() - index);
      step.name = is_last ? original.name
                          : out_.strings.add(fmt::format("{}/{}", source_.name(original), i));
      step.extras = original.extras;
      if (i == 0 || is_last) {
        for (const Dependency edge : source_.parents(index)) out_.dependencies.push_back(edge);
      }
      if (i > 0) {
        added_edges.push_back(out_.dependencies.size());
        out_.dependencies.emplace_back(out_.size() - 1);
      }
      out_.append(step);
      originals_.push_back(is_last ? index : kNoNode);
    }
  }

  const Context& context_;
  const AstraConfig& config_;
  const ExpansionClass& placement_;
  GraphIndex index_;
  const Graph& source_;
  Graph& out_;
  std::vector<NodeIndex>& originals_;
  LinkTable<Group> groups_;
  LinkTable<Peer> peers_;
  bool uses_roofline_;
  bool delays_endpoints_;
  Bytes least_message_size_;
  std::vector<Nanoseconds> compute_times_;
  Nanoseconds hidden_host_time_ = 0;
  std::vector<std::uint32_t> sequence_;      // By node: a collective's number on its group.
  std::vector<std::uint32_t> native_links_;  // By group and kind.
  std::vector<std::uint32_t> peer_links_;

  std::vector<Node> steps_;
};

}  // namespace

Expansion expand(const TraceSet& source, const ExpandOptions& options) {
  const Context context{source,
                        options,
                        options.config.shape(),
                        GroupCatalogue(source),
                        IssueOrders(source),
                        CollectiveRules(options.config, options.may_use_involved_dim)};
  Expansion expansion;
  const std::vector<ExpansionClass> placements = place(context, expansion.set.graph_of);
  expansion.set.graphs.resize(placements.size());
  expansion.originals.resize(placements.size());
  std::vector<Nanoseconds> hidden(placements.size());
  parallel_for(placements.size(), [&](std::size_t i) {
    hidden[i] =
        GraphExpander(context, placements[i], expansion.set.graphs[i], expansion.originals[i])
            .run();
  });
  for (const GraphIndex graph : expansion.set.graph_of) expansion.hidden_host_time += hidden[graph];
  return expansion;
}

}  // namespace etforge
