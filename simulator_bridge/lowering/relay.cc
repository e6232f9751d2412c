#include "etforge/simulator_bridge/lowering/relay.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "etforge/base/parallel.h"
#include "etforge/verifier/issue_order.h"

namespace etforge {
namespace {

// Above the tags that expand() gives out.
constexpr std::int64_t kFirstRelayTag = kFirstOwnTag + (kFirstOwnTag >> 1U);

// The route from one rank to another, as a shift along each dimension in which they differ. All
// pairs with the same shifts have the same route, so they can keep sharing their graphs.
struct Way {
  std::vector<Peer> hops;
  Rank distance;  // From the sender to the receiver, which the lowering's marks record.
  auto operator<=>(const Way&) const = default;
};
using WayIndex = std::uint32_t;
constexpr WayIndex kDirect = ~WayIndex{0};

Peer reversed(Peer hop) {
  hop.value = hop.axis.size() - hop.value;
  return hop;
}

// All that a rank does for relayed messages.
struct Duties {
  // This rank forwards one graph's sends to one peer, and receives them as hop `hop` of the route.
  struct Forward {
    GraphIndex graph;
    std::uint32_t peer;
    WayIndex way;
    std::uint32_t hop;
    auto operator<=>(const Forward&) const = default;
  };

  // The routes of outgoing and incoming messages, by peer index.
  std::vector<WayIndex> ways_out;
  std::vector<WayIndex> ways_in;
  std::vector<Forward> forwards;
  auto operator<=>(const Duties&) const = default;
};

class MessageRelay {
 public:
  MessageRelay(const Expansion& expansion, const Shape& shape)
      : source_(expansion), shape_(shape) {}

  bool is_needed() const {
    for (Rank rank = 0; rank < source_.set.num_npus(); ++rank) {
      for (const Peer& peer : source_.set.graph(rank).peers) {
        if (crosses_several(rank, static_cast<Rank>(peer.of(rank)))) return true;
      }
    }
    return false;
  }

  Expansion run(const Limits& limits) && {
    const TraceSet& set = source_.set;
    find_sends();
    const std::vector<Duties> duties = find_duties();
    Expansion relayed{.hidden_host_time = source_.hidden_host_time};
    std::map<std::pair<GraphIndex, Duties>, GraphIndex> numbers;
    for (Rank rank = 0; rank < set.num_npus(); ++rank) {
      const auto key = std::pair(set.graph_of[rank], duties[rank]);
      relayed.set.graph_of.push_back(numbers.try_emplace(key, numbers.size()).first->second);
    }
    const std::vector<Rank> firsts = renumber(relayed.set.graph_of);
    check_nodes_held(set, firsts, limits);
    for (const Rank rank : firsts) collect_tags(set.graph_of[rank], duties[rank]);
    std::int64_t next_tag = kFirstRelayTag;
    for (auto& entry : tags_) entry.second = next_tag++;

    relayed.set.graphs.resize(firsts.size());
    relayed.originals.resize(firsts.size());
    parallel_for(firsts.size(), [&](std::size_t i) {
      Graph& graph = relayed.set.graphs[i] = set.graph(firsts[i]);
      rewrite(graph, duties[firsts[i]]);
      relayed.originals[i] = source_.originals[set.graph_of[firsts[i]]];
      relayed.originals[i].resize(graph.size(), kNoNode);
    });
    return relayed;
  }

 private:
  bool crosses_several(Rank a, Rank b) const {
    return shape_.innermost_between(a, b) != shape_.outermost_between(a, b);
  }

  WayIndex way_between(Rank from, Rank to) {
    if (!crosses_several(from, to)) return kDirect;
    Way way{.distance = (to + shape_.num_npus() - from) % shape_.num_npus()};
    for (std::size_t d = shape_.count(); d-- > 0;) {
      const Axis axis = shape_.axis(d);
      const Rank places = (axis.index_of(to) + axis.size() - axis.index_of(from)) % axis.size();
      if (places != 0) way.hops.push_back({Peer::Kind::kShift, places, axis});
    }
    const auto [entry, is_new] = way_numbers_.try_emplace(way, ways_.size());
    if (is_new) ways_.push_back(std::move(way));
    return entry->second;
  }

  // Messages with one tag are matched in the order in which they are issued.
  void find_sends() {
    const IssueOrders issue_orders(source_.set);
    for (GraphIndex i = 0; i < source_.set.graphs.size(); ++i) {
      const Graph& graph = source_.set.graphs[i];
      GraphMessages& messages =
          messages_.emplace_back(GraphMessages{std::vector<std::vector<Send>>(graph.peers.size()),
                                               std::vector<bool>(graph.peers.size())});
      std::uint32_t turn = 0;
      for (const NodeIndex index : issue_orders[i].messages) {
        const Node& node = graph.nodes[index];
        if (node.type == NodeType::kSend) messages.sends[node.link].push_back({turn++, &node});
        if (node.type == NodeType::kRecv) messages.receives[node.link] = true;
      }
    }
  }

  std::vector<Duties> find_duties() {
    const TraceSet& set = source_.set;
    std::vector<Duties> duties(set.num_npus());
    for (Rank rank = 0; rank < set.num_npus(); ++rank) {
      const GraphIndex graph = set.graph_of[rank];
      for (std::uint32_t link = 0; link < set.graphs[graph].peers.size(); ++link) {
        const auto peer = static_cast<Rank>(set.graphs[graph].peers[link].of(rank));
        const WayIndex out =
            messages_[graph].sends[link].empty() ? kDirect : way_between(rank, peer);
        duties[rank].ways_out.push_back(out);
        duties[rank].ways_in.push_back(messages_[graph].receives[link] ? way_between(peer, rank)
                                                                       : kDirect);
        Rank holder = rank;
        for (std::uint32_t hop = 0; out != kDirect && hop + 1 < ways_[out].hops.size(); ++hop) {
          holder = static_cast<Rank>(ways_[out].hops[hop].of(holder));
          duties[holder].forwards.push_back({graph, link, out, hop});
        }
      }
    }
    for (Duties& each : duties) std::ranges::sort(each.forwards);
    return duties;
  }

  void collect_tags(GraphIndex graph, const Duties& duties) {
    for (std::size_t link = 0; link < duties.ways_out.size(); ++link) {
      if (duties.ways_out[link] == kDirect) continue;
      for (const Send& send : messages_[graph].sends[link])
        tags_.try_emplace({ways_[duties.ways_out[link]], send.node->tag});
    }
  }

  void rewrite(Graph& graph, const Duties& duties) const {
    const std::vector<Peer> direct_peers = std::exchange(graph.peers, {});
    LinkTable<Peer> peers(graph.peers);
    for (Node& node : graph.nodes) {
      if (!node.is_message()) continue;
      const bool sends = node.type == NodeType::kSend;
      const WayIndex way = (sends ? duties.ways_out : duties.ways_in)[node.link];
      if (way == kDirect) {
        node.link = peers.index_of(direct_peers[node.link]);
        continue;
      }
      node.link =
          peers.index_of(sends ? ways_[way].hops.front() : reversed(ways_[way].hops.back()));
      node.tag = tags_.at({ways_[way], node.tag});
    }

    // Several peer indices of a sender may name one rank, so merge their messages in issue order.
    std::vector<std::tuple<Way, std::uint32_t, Send>> passing;
    for (const auto& [sender, link, way, hop] : duties.forwards) {
      for (const Send& send : messages_[sender].sends[link])
        passing.emplace_back(ways_[way], hop, send);
    }
    std::ranges::sort(passing);
    for (const auto& [way, hop, send] : passing) {
      for (const NodeType type : {NodeType::kRecv, NodeType::kSend}) {
        const bool sends = type == NodeType::kSend;
        Node node{.id = graph.nodes.back().id + 1,
                  .bytes = send.node->bytes,
                  .tag = tags_.at({way, send.node->tag}),
                  .name = graph.strings.intern(sends ? "relay/send" : "relay/recv"),
                  .link = peers.index_of(sends ? way.hops[hop + 1] : reversed(way.hops[hop])),
                  .type = type};
        node.forms = standard_forms(node);
        if (sends) graph.dependencies.emplace_back(graph.size() - 1);
        graph.append(node);
      }
    }
  }

  struct Send {
    std::uint32_t turn;
    const Node* node;
    auto operator<=>(const Send&) const = default;
  };
  // Both vectors are indexed by peer.
  struct GraphMessages {
    std::vector<std::vector<Send>> sends;
    std::vector<bool> receives;
  };

  const Expansion& source_;
  const Shape& shape_;
  std::vector<GraphMessages> messages_;
  std::vector<Way> ways_;
  std::map<Way, WayIndex> way_numbers_;
  // A tag for each route and original tag separates the messages that share a hop. The key is the
  // route itself, since its index depends on how the graphs name their peers.
  std::map<std::pair<Way, std::int64_t>, std::int64_t> tags_;
};

}  // namespace

void relay_messages(Expansion& expansion, const Shape& shape, const Limits& limits) {
  if (MessageRelay relay(expansion, shape); shape.count() > 1 && relay.is_needed())
    expansion = std::move(relay).run(limits);
}

}  // namespace etforge
