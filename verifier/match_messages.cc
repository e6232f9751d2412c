#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "etforge/verifier/matching.h"

namespace etforge {
namespace {

using Message = Matching::Message;

std::pair<Rank, std::int64_t> channel_of(const Message& message) {
  return {message.peer, message.tag};
}

// Pairs the messages of one class's first rank with those of its peers.
class MessageMatcher {
 public:
  MessageMatcher(const Matching& matching, ClassIndex rank_class, FindingLog& log)
      : matching_(matching),
        rank_class_(rank_class),
        rank_(matching.first_rank(rank_class)),
        log_(log) {}

  // `opposite` has every class's receives if `own` holds sends, and its sends otherwise.
  void match(std::span<const Message> own, const std::vector<std::vector<Message>>& opposite,
             std::vector<Matching::Endpoint>& partners) {
    const std::vector<std::uint32_t>& ordinals = matching_.issue_order(rank_class_).ordinals;
    while (!own.empty()) {
      const Rank peer = own[0].peer;
      const ClassIndex peer_class = matching_.folding().class_of[peer];
      const std::span<const Message> theirs = addressed_to_us(peer, opposite[peer_class]);
      auto next = theirs.begin();
      for (; !own.empty() && own[0].peer == peer; own = own.subspan(1)) {
        while (next != theirs.end() && next->tag < own[0].tag) ++next;
        if (next == theirs.end() || next->tag != own[0].tag) {
          report_unmatched(own[0], theirs);
          continue;
        }
        partners[ordinals[own[0].node]] = {peer_class, next->node};
        check_size(own[0], next->node);
        ++next;
      }
    }
  }

 private:
  // Returns the messages that `peer` exchanges with this rank. `messages` belong to the first rank
  // of the peer's class, so find the rank that relates to that one as this rank does to `peer`.
  std::span<const Message> addressed_to_us(Rank peer, std::span<const Message> messages) const {
    const Rank stand_in = matching_.first_rank(matching_.folding().class_of[peer]);
    Rank counterpart = rank_;
    if (stand_in != peer) {
      const std::vector<Peer>& peers = matching_.set().graph(peer).peers;
      const auto back =
          std::ranges::find_if(peers, [&](const Peer& p) { return p.of(peer) == rank_; });
      if (back == peers.end()) return {};
      counterpart = static_cast<Rank>(back->of(stand_in));
    }
    const auto found = std::ranges::equal_range(messages, counterpart, {}, &Message::peer);
    return {found.begin(), found.end()};
  }

  void report_unmatched(const Message& message, std::span<const Message> theirs) {
    const Graph& graph = matching_.graph(rank_class_);
    const Node& node = graph.nodes[message.node];
    const bool sends = node.type == NodeType::kSend;
    log_.add(
        sends ? code::kUnmatchedSend : code::kUnmatchedRecv, "", matching_.ranks(rank_class_), [&] {
          const std::string_view counterpart = sends ? "receive" : "send";
          const auto same_tag =
              static_cast<std::size_t>(std::ranges::count(theirs, message.tag, &Message::tag));
          std::string theirs_text = fmt::format("no {} for it", counterpart);
          if (same_tag > 0) {
            theirs_text = fmt::format("only {} with that tag", count_of(same_tag, counterpart));
          } else if (!theirs.empty()) {
            theirs_text = fmt::format("no {} with that tag (it has one with tag {})", counterpart,
                                      theirs[0].tag);
          }
          return Diagnostic{
              .message = fmt::format("rank {}, {} {} {} B with tag {} {} rank {}, which has {}",
                                     rank_, describe_node(graph, message.node),
                                     sends ? "sends" : "expects", node.bytes, message.tag,
                                     sends ? "to" : "from", message.peer, theirs_text),
              .nodes = {node.id}};
        });
  }

  void check_size(const Message& message, NodeIndex partner) {
    const Graph& graph = matching_.graph(rank_class_);
    const Graph& peer_graph = matching_.set().graph(message.peer);
    const Node& send = graph.nodes[message.node];
    if (send.type != NodeType::kSend || send.bytes == peer_graph.nodes[partner].bytes) return;
    log_.add(code::kMessageSize, "", matching_.ranks(rank_class_), [&] {
      return Diagnostic{
          .message =
              fmt::format("rank {}, {} sends a message of size {} B, but rank {}, {} expects {} B",
                          rank_, describe_node(graph, message.node), send.bytes, message.peer,
                          describe_node(peer_graph, partner), peer_graph.nodes[partner].bytes),
          .nodes = {send.id, peer_graph.nodes[partner].id},
          .node_ranks = {rank_, message.peer}};
    });
  }

  const Matching& matching_;
  ClassIndex rank_class_;
  Rank rank_;
  FindingLog& log_;
};

}  // namespace

void Matching::match_messages(FindingLog& log) {
  sends_.resize(classes());
  recvs_.resize(classes());
  partners_.resize(classes());
  parallel_for(classes(), [&](std::size_t rank_class) {
    const Graph& own = graph(rank_class);
    partners_[rank_class].resize(issue_order(rank_class).messages.size());
    for (const NodeIndex index : issue_order(rank_class).messages) {
      const Node& node = own.nodes[index];
      const auto peer = static_cast<Rank>(own.peers[node.link].of(first_rank(rank_class)));
      (node.type == NodeType::kSend ? sends_ : recvs_)[rank_class].push_back(
          {peer, node.tag, index});
    }
    std::ranges::stable_sort(sends_[rank_class], {}, channel_of);
    std::ranges::stable_sort(recvs_[rank_class], {}, channel_of);
  });

  std::vector<FindingLog> logs(classes());
  parallel_for(classes(), [&](std::size_t rank_class) {
    MessageMatcher matcher(*this, rank_class, logs[rank_class]);
    matcher.match(sends_[rank_class], recvs_, partners_[rank_class]);
    matcher.match(recvs_[rank_class], sends_, partners_[rank_class]);
  });
  for (FindingLog& own : logs) log.merge(std::move(own));
}

}  // namespace etforge
