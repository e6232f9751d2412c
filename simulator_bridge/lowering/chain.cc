// The order comes from one successful dry run of all ranks. Every edge of the set, messages
// included, leads to a later time in that run, and a collective has one time on all its members. So
// new edges that follow those times cannot create a cycle.
#include "etforge/simulator_bridge/lowering/chain.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <set>

#include "etforge/base/parallel.h"
#include "etforge/simulator_bridge/checks/astra_checks.h"
#include "etforge/simulator_bridge/checks/astra_dry_run.h"

namespace etforge {
namespace {

using Message = Matching::Message;

// The sort key of a collective or send. Ties go by program order. All members get the same key.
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
  for (const Matching::GroupClass& group_class : matching.group_classes()) {
    for (const Matching::GroupClass::Member& member : group_class.members) {
      for (std::size_t k = 0; k < member.calls.size(); ++k) {
        latest[group_class.first_call + k] =
            std::max(latest[group_class.first_call + k], member.calls[k]);
      }
    }
  }
  return latest;
}

void add_edges(const DryRun& dry_run, const std::vector<NodeIndex>& latest_nodes,
               ClassIndex rank_class, Chaining::Changes& changes) {
  const Matching& matching = dry_run.matching();
  const IssueOrder& issue_order = matching.issue_order(rank_class);
  const Graph& graph = issue_order.structure();
  std::vector<Turn> turns;
  for (const NodeIndex node : issue_order.nodes_where(takes_communication_resource)) {
    if (graph.nodes[node].is_collective()) {
      const Matching::Call call = matching.call_of(rank_class, node);
      turns.push_back({dry_run.start(call), latest_nodes[call.number()],
                       call.group_class.ordinal + 1, call.sequence, node});
    } else {
      turns.push_back({.time = dry_run.start(rank_class, node), .latest_node = node, .node = node});
    }
  }
  if (!std::ranges::is_sorted(turns)) std::ranges::sort(turns);
  Precedence precedence(issue_order);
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
std::set<NodeIndex> find_racing_channels(const Matching& matching, ClassIndex rank_class) {
  Precedence precedence(matching.issue_order(rank_class));
  std::set<NodeIndex> firsts;
  for (const std::span<const Message> messages :
       {matching.sends(rank_class), matching.recvs(rank_class)}) {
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
           ClassIndex rank_class, Chaining::Changes& changes) {
  for (const std::span<const Message> messages :
       {matching.sends(rank_class), matching.recvs(rank_class)}) {
    for_each_run(messages, same_peer, [&](std::span<const Message> pair) {
      std::set<std::int64_t> kept;
      std::vector<NodeIndex> moved;
      for_each_run(pair, same_channel, [&](std::span<const Message> channel) {
        const Message& first = channel[0];
        const Matching::Endpoint partner = matching.partner_of(rank_class, first.node);
        const bool races = racing[rank_class].contains(first.node) ||
                           racing[partner.rank_class].contains(partner.node);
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

// If a graph leaves the order of its compute open, first try ASTRA-sim's own resources, to keep the
// schedule that it would find. With no limit on communication, the dry run cannot stall.
DryRun successful_dry_run(const Matching& matching, const AstraConfig& config,
                          bool has_free_compute) {
  DryRunRules rules = astra_dry_run_rules(matching, config);
  if (has_free_compute) {
    if (DryRun dry_run(matching, rules); dry_run.is_done()) return dry_run;
  }
  rules.communication_resource = false;
  DryRun dry_run(matching, std::move(rules));
  if (!dry_run.is_done())
    throw Error(explain_stall(dry_run, code::kInternal, "the lowering made the set deadlock"));
  return dry_run;
}

}  // namespace

Chaining chain(const TraceSet& set, const AstraConfig& config, FoldOptions options) {
  const Shape shape = config.shape();
  options.shape = &shape;
  const Matching matching(set, IssueOrders(set), options);
  if (!matching.findings().empty()) {
    throw Error(code::kInternal, "the lowering broke the set: " + matching.findings()[0].message);
  }
  Chaining result{matching.folding(), std::vector<Chaining::Changes>(matching.classes())};

  std::vector<std::set<NodeIndex>> racing(matching.classes());
  std::atomic<bool> needs_edges = false;
  std::atomic<bool> has_free_compute = false;
  parallel_for(matching.classes(), [&](std::size_t rank_class) {
    racing[rank_class] = find_racing_channels(matching, rank_class);
    if (matching.issue_order(rank_class).is_serial(ResourceKind::kCommunication)) return;
    needs_edges = true;
    if (!matching.issue_order(rank_class).is_serial(ResourceKind::kCompute))
      has_free_compute = true;
  });
  parallel_for(matching.classes(), [&](std::size_t rank_class) {
    retag(matching, racing, rank_class, result.changes[rank_class]);
  });
  if (!needs_edges) return result;

  const DryRun dry_run = successful_dry_run(matching, config, has_free_compute);
  const std::vector<NodeIndex> latest_nodes = latest_nodes_of_calls(matching);
  parallel_for(matching.classes(), [&](std::size_t rank_class) {
    add_edges(dry_run, latest_nodes, rank_class, result.changes[rank_class]);
  });
  return result;
}

}  // namespace etforge
