#include "etforge/verifier/graph_checks.h"

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "etforge/trace/node_attributes.h"

namespace etforge {
namespace {

void check_ids_and_edges(const GraphUnderCheck& subject) {
  const Graph& graph = subject.graph;
  for (NodeIndex node = 1; node < graph.size(); ++node) {
    if (graph.nodes[node].id != graph.nodes[node - 1].id) continue;
    subject.report(code::kDuplicateId, "", node,
                   fmt::format("has a duplicate id: the node \"{}\" has it too",
                               graph.name(graph.nodes[node - 1])));
  }
  for (const DanglingDependency& edge : graph.dangling) {
    const std::string_view kind = edge.is_control ? "control" : "data";
    subject.report(
        code::kMissingDependency, kind, edge.node,
        fmt::format("has a {} dependency on node {}, which is not in the file", kind, edge.missing),
        edge.is_control ? "`etforge generate` drops such control dependencies" : "");
  }
  if (subject.issue_order.order.size() == graph.size()) return;
  subject.log.add(code::kCycle, "", subject.ranks, [&] {
    const std::vector<NodeIndex> cycle = find_cycle(graph);
    Diagnostic finding{.message = fmt::format("rank {} has a cycle: {}", subject.ranks[0],
                                              describe_cycle(graph, cycle))};
    for (const NodeIndex node : cycle) finding.nodes.push_back(graph.nodes[node].id);
    return finding;
  });
}

std::string why_unusable(const Attribute& attribute, Rank rank) {
  if (attribute.name == schema::kPgName)
    return fmt::format("of type {}, not string", attribute.type_name());
  const std::optional<WideInteger> value = attribute.integer();
  if (!value) return fmt::format("of type {}, not an integer", attribute.type_name());
  if (attribute.name == schema::kCommSrc || attribute.name == schema::kCommDst) {
    return fmt::format("of {}, but it runs on rank {}", *value, rank);
  }
  if (attribute.name == schema::kCommType && *value > 0)
    return fmt::format("of {}, which is out of range, or of a newer schema than etforge's", *value);
  return fmt::format("of {}, which is out of range", *value);
}

// Reports known attributes that stayed in the extras because they are repeated or unusable. Returns
// whether the extras have no known attribute at all.
bool check_extras(const GraphUnderCheck& subject, NodeIndex index) {
  const Node& node = subject.graph.nodes[index];
  bool is_sound = true;
  for_each_attribute(subject.graph.extras(node), [&](const Attribute& attribute, std::string_view) {
    const std::optional<AttributeType> form = form_of(node, attribute.name);
    if (!form) return;
    is_sound = false;
    if (*form == AttributeType::kInExtras) return;
    subject.report(code::kBadAttribute, attribute.name, index,
                   present(*form) ? fmt::format("has {} twice", attribute.name)
                                  : fmt::format("has a {} {}", attribute.name,
                                                why_unusable(attribute, subject.ranks[0])));
  });
  return is_sound;
}

void check_communication(const GraphUnderCheck& subject, NodeIndex index, Rank num_npus) {
  const Node& node = subject.graph.nodes[index];
  const auto require = [&](AttributeType form, std::string_view name) {
    if (present(form) || find_attribute(subject.graph.extras(node), name)) return;
    subject.report(code::kMissingAttribute, name, index,
                   fmt::format("is a {} without {}", name_of(node.type), name));
  };
  if (node.is_memory()) require(node.forms.bytes, schema::kTensorSize);
  if (node.is_collective()) {
    require(node.forms.work, schema::kCommType);
    if (node.kind != CollectiveKind::kBarrier) require(node.forms.bytes, schema::kCommSize);
  }
  if (!node.is_message()) return;
  require(node.forms.link, node.type == NodeType::kSend ? schema::kCommDst : schema::kCommSrc);
  require(node.forms.bytes, schema::kCommSize);
  const Peer& peer = subject.graph.peers[node.link];
  if (present(node.forms.link) && peer.kind == Peer::Kind::kRank &&
      (peer.value < 0 || peer.value >= num_npus)) {
    subject.report(
        code::kBadPeer, "", index,
        fmt::format("names rank {}, but the set has {}", peer.value, count_of(num_npus, "rank")));
  }
}

void check_nodes(const GraphUnderCheck& subject, Rank num_npus) {
  const Graph& graph = subject.graph;
  // For each extras string, the node types with which it has passed.
  std::vector<std::uint8_t> sound_for(graph.strings.count());
  for (NodeIndex index = 0; index < graph.size(); ++index) {
    const Node& node = graph.nodes[index];
    const auto type_bit = static_cast<std::uint8_t>(1U << static_cast<unsigned>(node.type));
    std::uint8_t& passed = sound_for[static_cast<std::size_t>(node.extras)];
    if ((passed & type_bit) == 0 && check_extras(subject, index)) passed |= type_bit;
    if (node.type == NodeType::kInvalid) {
      subject.report(code::kInvalidNode, "", index, "is an INVALID_NODE, which does nothing", "",
                     Severity::kWarning);
    } else if (node.type != NodeType::kCompute) {
      check_communication(subject, index, num_npus);
    }
  }
}

void check_collective_order(const GraphUnderCheck& subject) {
  const Graph& graph = subject.graph;
  if (subject.issue_order.order.size() != graph.size()) return;
  Precedence precedence(subject.issue_order);
  for (std::size_t group = 0; group < graph.groups.size(); ++group) {
    const std::vector<NodeIndex>& calls = subject.issue_order.collectives[group];
    const std::optional<std::size_t> gap = precedence.first_gap(calls);
    if (!gap || graph.groups[group].size() == 1) continue;
    subject.log.add(code::kUnorderedCollectives, "", subject.ranks, [&] {
      const NodeIndex first = calls[*gap];
      const NodeIndex second = calls[*gap + 1];
      return as_warning(
          {.message = fmt::format(
               "{} and {} are collectives on one group with no order between them, so timing "
               "can make members start them in different orders and stall",
               subject.where(first), describe_node(graph, second)),
           .hint = "add a dependency between them; `etforge generate` does so for ASTRA-sim",
           .nodes = {graph.nodes[first].id, graph.nodes[second].id}});
    });
  }
}

}  // namespace

std::string GraphUnderCheck::where(NodeIndex node) const {
  return fmt::format("rank {}, {}", ranks[0], describe_node(graph, node));
}

void GraphUnderCheck::report(std::string_view code, std::string_view variant, NodeIndex node,
                             std::string_view what, std::string_view hint,
                             Severity severity) const {
  log.add(code, variant, ranks, [&] {
    return Diagnostic{.message = fmt::format("{} {}", where(node), what),
                      .hint = std::string(hint),
                      .severity = severity,
                      .nodes = {graph.nodes[node].id}};
  });
}

Diagnostics check_each_graph(const TraceSet& set, const IssueOrders& issue_orders,
                             const std::function<void(const GraphUnderCheck&)>& check) {
  const std::vector<std::vector<Rank>> ranks = set.ranks_by_graph();
  std::vector<FindingLog> logs(set.graphs.size());
  parallel_for(logs.size(),
               [&](std::size_t i) { check({set.graphs[i], issue_orders[i], ranks[i], logs[i]}); });
  FindingLog all;
  for (FindingLog& log : logs) all.merge(std::move(log));
  return std::move(all).finish();
}

void check_graph(const GraphUnderCheck& subject, Rank num_npus) {
  check_ids_and_edges(subject);
  check_nodes(subject, num_npus);
  check_collective_order(subject);
}

}  // namespace etforge
