#include "etforge/input/algorithms/expansion.h"

#include <algorithm>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "etforge/base/suggest.h"
#include "etforge/feeder/verify.h"
#include "etforge/input/algorithms/call_nodes.h"
#include "etforge/input/algorithms/placement.h"
#include "etforge/simulator_bridge/prepare.h"
#include "etforge/trace/attribute.h"
#include "etforge/trace/model_facts.h"

namespace etforge {
namespace {

constexpr std::uint32_t kStays = ~std::uint32_t{0};

struct GraphUses {
  std::vector<AlgorithmUse> uses;
  std::vector<std::uint32_t> of_node;  // Or kStays.

  const AlgorithmUse* of(NodeIndex node) const {
    return of_node[node] == kStays ? nullptr : &uses[of_node[node]];
  }
};

GraphUses find_uses(const Graph& graph, const ExpansionRules& rules) {
  GraphUses found{.of_node = std::vector(graph.size(), kStays)};
  LinkTable<AlgorithmUse> table(found.uses);
  for (NodeIndex index = 0; index < graph.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (!node.is_collective() || graph.groups[node.link].size() == 1) continue;
    const auto rule = rules.by_kind.find(node.kind);
    std::optional<AlgorithmChoice> choice =
        rule == rules.by_kind.end() ? rules.for_all : rule->second;
    if (const std::optional<Attribute> own =
            find_attribute(graph.extras(node), kAlgorithmAttribute))
      choice = AlgorithmChoice::parse(own->payload);
    if (!choice) continue;
    const Rank root = Annotations::decode(graph.extras(node)).root;
    if (root >= graph.groups[node.link].size())
      throw Error(code::kBadAttribute, fmt::format("the root of {} is no member of its group",
                                                   describe_node(graph, index)));
    found.of_node[index] = table.index_of({node.link, node.kind, root, std::move(*choice)});
  }
  return found;
}

void check_agreement(const Matching& matching, const std::vector<GraphUses>& uses) {
  for (const Matching::Team& team : matching.teams()) {
    const Matching::Team::Member& first = team.members[0];
    for (const Matching::Team::Member& other : team.members) {
      for (std::size_t k = 0; k < first.calls.size(); ++k) {
        const AlgorithmUse* ours = uses[matching.set().graph_of[first.rank]].of(first.calls[k]);
        const AlgorithmUse* theirs = uses[matching.set().graph_of[other.rank]].of(other.calls[k]);
        if (ours && theirs ? ours->choice == theirs->choice : ours == theirs) continue;
        throw Error(
            code::kBadAlgorithm,
            fmt::format("ranks {} and {} choose different algorithms for {}", first.rank,
                        other.rank, describe_node(matching.graph(first.owner), first.calls[k])));
      }
    }
  }
}

// Each slice of each call gets a tag that no other message has, the same on all its members.
class Tags {
 public:
  Tags(const Matching& matching, const std::vector<GraphUses>& uses)
      : starts_(matching.catalogue().size() + 1) {
    for (const GraphUses& each : uses) {
      for (const AlgorithmUse& use : each.uses)
        slices_ = std::max<std::int64_t>(slices_, use.choice.slices);
    }
    for (const Matching::Team& team : matching.teams())
      starts_[team.ordinal + 1] =
          std::max(starts_[team.ordinal + 1], slices_ * std::ssize(team.members[0].calls));
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    std::set<std::int64_t> taken;
    for (const Graph& graph : matching.set().graphs) {
      for (const Node& node : graph.nodes) {
        if (node.is_message() && node.tag >= 0) taken.insert(node.tag);
      }
    }
    for (const std::int64_t tag : taken) {
      if (tag - base_ >= starts_.back()) break;
      base_ = tag + 1;
    }
    if (base_ > INT32_MAX - starts_.back())
      throw Error(code::kLimit, "the expanded collectives need more tags than are free");
  }

  std::int64_t of(const Matching::Call& call) const {
    return base_ + starts_[call.team.ordinal] + slices_ * call.sequence;
  }

 private:
  std::vector<std::int64_t> starts_;  // By group.
  std::int64_t slices_ = 1;
  std::int64_t base_ = 0;
};

// Ranks that get the same graph, by their first.
struct Role {
  Rank rank = 0;
  std::vector<Seat> seats;  // By use.
  // By use, if it has uneven calls: the place in the group of each member of the schedule.
  std::vector<std::vector<Rank>> places;
};

std::vector<Role> cast_roles(const Matching& matching, const std::vector<GraphUses>& uses,
                             Seating& seating, std::vector<GraphIndex>& role_of) {
  const TraceSet& set = matching.set();
  std::vector<Role> roles;
  SignatureTable table;
  std::map<std::pair<const MemberPrograms*, std::vector<Group>>, std::uint32_t> settings;
  for (Rank rank = 0; rank < set.num_npus(); ++rank) {
    Role role{rank};
    std::vector<std::uint32_t> signature = {matching.folding().class_of[rank]};
    for (const AlgorithmUse& use : uses[set.graph_of[rank]].uses) {
      const Seat& seat =
          role.seats.emplace_back(seating.seat_of(rank, set.graph(rank).groups[use.link], use));
      if (seat.is_symbolic()) {
        signature.push_back(
            settings.try_emplace({seat.programs, seat.lines}, settings.size()).first->second);
        signature.push_back(seat.programs->roles[seat.member]);
      } else {
        signature.insert(signature.end(), {kStays, rank});
      }
    }
    if (role_of.emplace_back(table.number(signature)) == roles.size())
      roles.push_back(std::move(role));
  }
  return roles;
}

void find_places(const Graph& graph, const GraphUses& uses, Seating& seating, Role& role) {
  role.places.resize(uses.uses.size());
  for (NodeIndex index = 0; index < graph.size(); ++index) {
    const AlgorithmUse* use = uses.of(index);
    if (!use || !is_uneven(graph, graph.nodes[index]) || !role.places[uses.of_node[index]].empty())
      continue;
    const Group& group = graph.groups[use->link];
    std::vector<Rank>& places = role.places[uses.of_node[index]] = std::vector<Rank>(group.size());
    for (Rank place = 0; place < group.size(); ++place)
      places[seating.seat_of(group.member(role.rank, place), group, *use).member] = place;
  }
}

// Before any of it is made.
void check_size(const TraceSet& set, const std::vector<GraphUses>& uses,
                const std::vector<Role>& roles, const Limits& limits) {
  Total held = 0;
  for (const Role& role : roles) {
    const GraphUses& own = uses[set.graph_of[role.rank]];
    Total nodes = 0;
    for (const std::uint32_t use : own.of_node) {
      nodes += use == kStays
                   ? 1
                   : Total{own.uses[use].choice.slices} *
                         role.seats[use].programs->messages[role.seats[use].member].size();
    }
    if (nodes > limits.max_nodes)
      exceed_limit(
          fmt::format("expanding gives rank {} over {}", role.rank, count_of(nodes, "node")),
          "max_nodes", limits.max_nodes);
    held += nodes;
  }
  if (held > limits.max_total_nodes) {
    exceed_limit(fmt::format("expanding gives {} of ranks, which hold over {}",
                             count_of(roles.size(), "class"), count_of(held, "node")),
                 "max_total_nodes", limits.max_total_nodes);
  }
}

class RoleWriter {
 public:
  RoleWriter(const Matching& matching, const GraphUses& uses, const Tags& tags, const Role& role,
             Graph& out)
      : matching_(matching),
        source_(matching.set().graph(role.rank)),
        uses_(uses),
        tags_(tags),
        role_(role),
        out_(out),
        peers_(out.peers),
        groups_(out.groups) {}

  void run() {
    out_.strings = source_.strings;
    // An edge may come from a later node, so they are all given their new places at the end.
    std::vector<NodeIndex> firsts;
    std::vector<std::vector<NodeIndex>> ends(source_.size());
    for (NodeIndex index = 0; index < source_.size(); ++index) {
      firsts.push_back(out_.size());
      if (uses_.of(index)) ends[index] = add_call(index);
      if (ends[index].empty()) ends[index] = {add_whole(index)};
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
    const Seat& seat = role_.seats[use];
    const ChunkSchedule& schedule = seat.programs->schedule;
    const Matching::Call call = matching_.call_of(matching_.folding().class_of[role_.rank], index);
    const Annotations notes = Annotations::decode(source_.extras(node));
    // Each member of an uneven call is a class of its own, so its team is in the group's order.
    std::vector<std::vector<Bytes>> sizes;
    for (std::size_t place = 0; !notes.send_sizes.empty() && place < call.team.members.size();
         ++place) {
      const Matching::Team::Member& member = call.team.members[place];
      const Graph& graph = matching_.graph(member.owner);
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
      return peers_.index_of(seat.peer_of(role_.rank, message));
    };
    return append_call({*seat.programs,
                        seat.member,
                        uses_.uses[use].choice.slices,
                        tags_.of(call),
                        source_.name(node),
                        {.stream = notes.stream, .axis = notes.axis, .pass = notes.pass},
                        bytes_of,
                        link_of},
                       next_id(index), out_);
  }

  // A node that nothing within its call precedes gets the call's edges.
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
  const Tags& tags_;
  const Role& role_;
  Graph& out_;
  LinkTable<Peer> peers_;
  LinkTable<Group> groups_;
};

}  // namespace

ExpansionRules ExpansionRules::parse(const std::vector<std::string>& texts,
                                     AlgorithmLibrary& library) {
  ExpansionRules rules;
  for (const std::string& text : texts) {
    const std::size_t equals = text.find('=');
    std::optional<AlgorithmChoice> choice;
    if (const std::string name = text.substr(equals + 1); name != "none") {
      choice = AlgorithmChoice::parse(name);
      choice->may_fall_back = equals == std::string::npos;
      library.check_names(*choice);
    }
    const std::string word = text.substr(0, equals);
    if (equals == std::string::npos) {
      rules.for_all = std::move(choice);
    } else if (const auto kind = find_by_name<CollectiveKind>(word, kCollectiveKinds)) {
      rules.by_kind[*kind] = std::move(choice);
    } else {
      throw Error(code::kBadAlgorithm, fmt::format("there is no collective `{}`", word),
                  suggest_or_list(word, all_names<CollectiveKind>(kCollectiveKinds)));
    }
  }
  return rules;
}

TraceSet expand_collectives(TraceSet set, const ExpansionRules& rules, AlgorithmLibrary& library,
                            const std::function<Shape()>& shape, const FoldOptions& folding) {
  Diagnostics findings = restore_source(set, folding);
  append(library.warnings, findings);
  std::unique_ptr<const Matching> matching;
  if (!has_errors(findings)) findings = verify(set, folding, {.keep_matching = &matching});
  require_all_ranks(findings);
  if (const Diagnostic* fault = first_error(findings)) throw Error(*fault);

  std::vector<GraphUses> uses(set.graphs.size());
  parallel_for(uses.size(), [&](std::size_t i) { uses[i] = find_uses(set.graphs[i], rules); });
  check_agreement(*matching, uses);
  Seating seating(library, shape);
  TraceSet expanded{.provenance = set.provenance};
  std::vector<Role> roles = cast_roles(*matching, uses, seating, expanded.graph_of);
  check_size(set, uses, roles, folding.limits);
  for (Role& role : roles)
    find_places(set.graph(role.rank), uses[set.graph_of[role.rank]], seating, role);
  const Tags tags(*matching, uses);
  expanded.graphs.resize(roles.size());
  parallel_for(roles.size(), [&](std::size_t i) {
    RoleWriter(*matching, uses[set.graph_of[roles[i].rank]], tags, roles[i], expanded.graphs[i])
        .run();
  });
  return expanded;
}

}  // namespace etforge
