#include "etforge/collectives/role_graph.h"

#include <algorithm>

#include "etforge/collectives/call_nodes.h"
#include "etforge/trace/model_facts.h"

namespace etforge {
namespace {

class RoleWriter {
 public:
  RoleWriter(const Matching& matching, const GraphUses& uses, const CallTags& tags,
             const RankRole& role, Graph& out)
      : matching_(matching),
        source_(matching.set().graph(role.rank)),
        uses_(uses),
        tags_(tags),
        role_(role),
        out_(out),
        peers_(out.peers),
        groups_(out.groups) {}

  void run(std::vector<CallExtent>& extents) {
    out_.strings = source_.strings;
    // An edge may come from a later node, so connect() adds the original edges at the end.
    std::vector<NodeIndex> firsts;
    std::vector<std::vector<NodeIndex>> ends(source_.size());
    for (NodeIndex index = 0; index < source_.size(); ++index) {
      firsts.push_back(out_.size());
      if (uses_.of(index)) ends[index] = add_call(index);
      if (ends[index].empty()) ends[index] = {add_whole(index)};
      if (out_.size() > firsts.back() + 1) extents.push_back({index, firsts.back(), out_.size()});
    }
    firsts.push_back(out_.size());
    connect(firsts, ends);
    out_.header = source_.header;
    move_memory_events(firsts, out_);
    if (source_.carried.by_node.empty()) return;
    out_.carried = {std::vector<std::string_view>(out_.size()), source_.carried.owner};
    for (NodeIndex index = 0; index < source_.size(); ++index)
      out_.carried.by_node[firsts[index]] = source_.carried.of(index);
  }

 private:
  // Ids move up by the number of nodes added before them.
  NodeId next_id(NodeIndex index) const { return source_.nodes[index].id + (out_.size() - index); }

  NodeIndex add_whole(NodeIndex index) {
    Node node = source_.nodes[index];
    // A member with nothing to move still passes its edges on.
    if (uses_.of(index)) {
      node = {.name = node.name, .type = NodeType::kCompute};
      node.forms = standard_forms(node);
    }
    node.id = next_id(index);
    if (node.is_message()) node.link = peers_.index_of(source_.peers[node.link]);
    if (node.type == NodeType::kCollective && node.link < source_.groups.size())
      node.link = groups_.index_of(source_.groups[node.link]);
    return out_.append(node);
  }

  std::vector<NodeIndex> add_call(NodeIndex index) {
    const Node& node = source_.nodes[index];
    const std::uint32_t use = uses_.of_node[index];
    const MemberPosition& position = role_.positions[use];
    const ChunkSchedule& schedule = position.programs->schedule;
    const Matching::Call call = matching_.call_of(matching_.folding().class_of[role_.rank], index);
    const Annotations notes = Annotations::decode(source_.extras(node));
    // Each member of an uneven call is its own rank class, so the group class is in group order.
    std::vector<std::vector<Bytes>> sizes;
    for (std::size_t place = 0;
         !notes.send_sizes.empty() && place < call.group_class.members.size(); ++place) {
      const Matching::GroupClass::Member& member = call.group_class.members[place];
      const Graph& graph = matching_.graph(member.rank_class);
      sizes.push_back(
          Annotations::decode(graph.extras(graph.nodes[member.calls[call.sequence]])).send_sizes);
    }
    const std::uint64_t chunks =
        node.kind == CollectiveKind::kAllToAll ? schedule.members : schedule.chunks;
    const auto bytes_of = [&](const MemberPrograms::Message& message) {
      if (sizes.empty()) return message.chunks * std::max<Bytes>(divide_up(node.bytes, chunks), 1);
      const std::vector<Rank>& places = role_.places[use];
      Bytes bytes = 0;
      for (const std::uint32_t move : message.moves) {
        for (const ChunkSchedule::Range range : schedule.ranges_of(schedule.moves[move])) {
          for (std::uint32_t i = range.first; i < range.first + range.count; ++i)
            bytes += sizes[places[i / chunks]][places[i % chunks]];
        }
      }
      return bytes;
    };
    const auto link_of = [&](const MemberPrograms::Message& message) {
      return peers_.index_of(position.peer_of(role_.rank, message));
    };
    return append_call({*position.programs,
                        position.member,
                        uses_.uses[use].choice.slices,
                        tags_.of(call),
                        source_.name(node),
                        {.stream = notes.stream, .axis = notes.axis, .pass = notes.pass},
                        bytes_of,
                        link_of},
                       next_id(index), out_);
  }

  // Copies each original node's edges to the nodes of its expansion that have no parent in it.
  void connect(const std::vector<NodeIndex>& firsts,
               const std::vector<std::vector<NodeIndex>>& ends) {
    std::vector<Dependency> edges;
    std::vector<std::uint32_t> starts = {0};
    for (NodeIndex index = 0; index < source_.size(); ++index) {
      for (NodeIndex node = firsts[index]; node < firsts[index + 1]; ++node) {
        const std::span<const Dependency> inner = out_.parents(node);
        edges.insert(edges.end(), inner.begin(), inner.end());
        for (const Dependency edge :
             inner.empty() ? source_.parents(index) : std::span<const Dependency>()) {
          for (const NodeIndex end : ends[edge.parent()])
            edges.emplace_back(end, edge.is_control());
        }
        starts.push_back(static_cast<std::uint32_t>(edges.size()));
      }
    }
    out_.dependencies = std::move(edges);
    out_.dependency_starts = std::move(starts);
  }

  const Matching& matching_;
  const Graph& source_;
  const GraphUses& uses_;
  const CallTags& tags_;
  const RankRole& role_;
  Graph& out_;
  LinkTable<Peer> peers_;
  LinkTable<Group> groups_;
};

}  // namespace

Graph expand_role(const Matching& matching, const GraphUses& uses, const CallTags& tags,
                  const RankRole& role, std::vector<CallExtent>& extents) {
  Graph graph;
  RoleWriter(matching, uses, tags, role, graph).run(extents);
  return graph;
}

}  // namespace etforge
