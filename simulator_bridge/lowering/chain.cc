// The order is that of one successful play of all ranks. Every edge of the set, a message
// included, leads to a later time in it, and a collective has one time on all its members. So
// edges that also follow that time can close no circle.
#include "etforge/simulator_bridge/lowering/chain.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <set>

#include "etforge/base/parallel.h"
#include "etforge/simulator_bridge/checks/astra_checks.h"
#include "etforge/simulator_bridge/checks/astra_play.h"

namespace etforge {
namespace {

using Message = Matching::Message;

// Ties go by program order. All members of a collective work out the same key for it.
struct Turn {
  Nanoseconds time;
  NodeIndex latest_node;
  std::uint32_t group = 0;
  std::uint32_t sequence = 0;
  NodeIndex node = 0;
  auto operator<=>(const Turn&) const = default;
};

std::vector<NodeIndex> latest_nodes_of_calls(const Matching& matching) {
  std::vector<NodeIndex> latest(matching.calls());
  for (const Matching::Team& team : matching.teams()) {
    for (const Matching::Team::Member& member : team.members) {
      for (std::size_t k = 0; k < member.calls.size(); ++k) {
        latest[team.first_call + k] = std::max(latest[team.first_call + k], member.calls[k]);
      }
    }
  }
  return latest;
}

void add_edges(const Play& play, const std::vector<NodeIndex>& latest_nodes, ClassIndex owner,
               Chaining::Changes& changes) {
  const Matching& matching = play.matching();
  const Outline& outline = matching.outline(owner);
  const Graph& graph = outline.skeleton();
  std::vector<Turn> turns;
  for (const NodeIndex node : outline.nodes_where(takes_communication_slot)) {
    if (graph.nodes[node].is_collective()) {
      const Matching::Call call = matching.call_of(owner, node);
      turns.push_back({play.start(call), latest_nodes[call.number()], call.team.ordinal + 1,
                       call.sequence, node});
    } else {
      turns.push_back({.time = play.start(owner, node), .latest_node = node, .node = node});
    }
  }
  if (!std::ranges::is_sorted(turns)) std::ranges::sort(turns);
  Precedence precedence(outline);
  for (std::size_t i = 1; i < turns.size(); ++i) {
    if (!precedence.precedes(turns[i - 1].node, turns[i].node))
      changes.edges.emplace_back(turns[i].node, turns[i - 1].node);
  }
  std::ranges::sort(changes.edges);
}

// Calls visit() on each run of messages for which same(a, b) holds.
template <typename Same, typename Visit>
void for_each_run(std::span<const Message> messages, Same same, Visit visit) {
  while (!messages.empty()) {
    const auto end = std::ranges::find_if(
        messages, [&](const Message& message) { return !same(messages[0], message); });
    visit(std::span(messages.begin(), end));
    messages = {end, messages.end()};
  }
}

bool same_peer(const Message& a, const Message& b) { return a.peer == b.peer; }
bool same_channel(const Message& a, const Message& b) { return a.peer == b.peer && a.tag == b.tag; }

// The first message of each channel whose messages could be issued in another order.
std::set<NodeIndex> find_racing_channels(const Matching& matching, ClassIndex owner) {
  Precedence precedence(matching.outline(owner));
  std::set<NodeIndex> firsts;
  for (const std::span<const Message> messages : {matching.sends(owner), matching.recvs(owner)}) {
    for_each_run(messages, same_channel, [&](std::span<const Message> channel) {
      const auto races = [&](const Message& a, const Message& b) {
        return !precedence.precedes(a.node, b.node);
      };
      if (std::ranges::adjacent_find(channel, races) != channel.end())
        firsts.insert(channel[0].node);
    });
  }
  return firsts;
}

// A channel keeps its tag if that is safe. Each other message gets the lowest tag that its pair of
// ranks has free. Both ends see the same channels in the same order, and so choose alike.
void retag(const Matching& matching, const std::vector<std::set<NodeIndex>>& racing,
           ClassIndex owner, Chaining::Changes& changes) {
  for (const std::span<const Message> messages : {matching.sends(owner), matching.recvs(owner)}) {
    for_each_run(messages, same_peer, [&](std::span<const Message> pair) {
      std::set<std::int64_t> kept;
      std::vector<NodeIndex> moved;
      for_each_run(pair, same_channel, [&](std::span<const Message> channel) {
        const Message& first = channel[0];
        const Matching::Endpoint partner = matching.partner_of(owner, first.node);
        const bool races =
            racing[owner].contains(first.node) || racing[partner.owner].contains(partner.node);
        if (first.tag >= 0 && first.tag < kAstraTags && !races) {
          kept.insert(first.tag);
        } else {
          for (const Message& message : channel) moved.push_back(message.node);
        }
      });
      std::int64_t tag = 0;
      for (const NodeIndex node : moved) {
        while (kept.contains(tag)) ++tag;
        changes.tags.emplace_back(node, tag++);
      }
    });
  }
}

// A graph that leaves even the order of its compute to the simulator should keep the schedule that
// ASTRA-sim would find, so that is tried first. With no limit on communication, none can stall.
Play successful_play(const Matching& matching, const AstraConfig& config, bool has_free_compute) {
  PlayRules rules = astra_play_rules(matching, config);
  if (has_free_compute) {
    if (Play play(matching, rules); play.is_done()) return play;
  }
  rules.communication_slot = false;
  Play play(matching, std::move(rules));
  if (!play.is_done())
    throw Error(explain_stall(play, code::kInternal, "the lowering made the set deadlock"));
  return play;
}

}  // namespace

Chaining chain(const TraceSet& set, const AstraConfig& config, FoldOptions options) {
  const Shape shape = config.shape();
  options.shape = &shape;
  const Matching matching(set, Outlines(set), options);
  if (!matching.findings().empty()) {
    throw Error(code::kInternal, "the lowering broke the set: " + matching.findings()[0].message);
  }
  Chaining result{matching.folding(), std::vector<Chaining::Changes>(matching.classes())};

  std::vector<std::set<NodeIndex>> racing(matching.classes());
  std::atomic<bool> needs_edges = false;
  std::atomic<bool> has_free_compute = false;
  parallel_for(matching.classes(), [&](std::size_t owner) {
    racing[owner] = find_racing_channels(matching, owner);
    if (matching.outline(owner).is_serial(SlotKind::kCommunication)) return;
    needs_edges = true;
    if (!matching.outline(owner).is_serial(SlotKind::kCompute)) has_free_compute = true;
  });
  parallel_for(matching.classes(),
               [&](std::size_t owner) { retag(matching, racing, owner, result.changes[owner]); });
  if (!needs_edges) return result;

  const Play play = successful_play(matching, config, has_free_compute);
  const std::vector<NodeIndex> latest_nodes = latest_nodes_of_calls(matching);
  parallel_for(matching.classes(), [&](std::size_t owner) {
    add_edges(play, latest_nodes, owner, result.changes[owner]);
  });
  return result;
}

}  // namespace etforge
