// Explains a stalled dry run by following the wait-for chain from rank to rank. It walks real
// ranks, not classes, so the explanation does not depend on folding.
#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/verifier/dry_run.h"

namespace etforge {
namespace {

struct Place {
  Rank rank;
  NodeIndex node;
  auto operator<=>(const Place&) const = default;
};

class WaitWalk {
 public:
  explicit WaitWalk(const DryRun& dry_run) : dry_run_(dry_run), matching_(dry_run.matching()) {}

  Place first_wait(Rank rank) const {
    Place place{rank, 0};
    while (!has_started(place) || has_ended(place)) ++place.node;
    return place;
  }

  // Returns the node that must start before `waiting` can end.
  Place awaited(Place waiting) const {
    const Graph& graph = matching_.set().graph(waiting.rank);
    const Node& node = graph.nodes[waiting.node];
    if (node.is_message()) {
      return {static_cast<Rank>(graph.peers[node.link].of(waiting.rank)),
              matching_.partner_of(class_of(waiting), waiting.node).node};
    }
    const Matching::Call call = matching_.call_of(class_of(waiting), waiting.node);
    const auto late = std::ranges::find_if(call.group_class.members, [&](const auto& member) {
      return !has_started({member.rank, member.calls[call.sequence]});
    });
    const Group& group = graph.groups[node.link];
    return {group.member(waiting.rank, *group.index_of(late->rank)), late->calls[call.sequence]};
  }

  // Returns the started node that blocks `place`, and whether it holds a resource that is needed.
  std::pair<Place, bool> obstacle(Place place) const {
    while (!has_started(place)) {
      const auto parents = matching_.set().graph(place.rank).parents(place.node);
      const auto open = std::ranges::find_if(
          parents, [&](Dependency edge) { return !has_ended({place.rank, edge.parent()}); });
      if (open == parents.end())
        return {{place.rank, dry_run_.resource_holder(class_of(place), place.node)}, true};
      place.node = open->parent();
    }
    return {place, false};
  }

  std::string describe(Place waiting) const {
    const Place target = awaited(waiting);
    const TraceSet& set = matching_.set();
    const NodeType type = set.graph(waiting.rank).nodes[waiting.node].type;
    std::string_view verb = "join";
    if (type != NodeType::kCollective) verb = type == NodeType::kRecv ? "send" : "receive";
    return fmt::format("rank {} waits at {} for rank {} to {} at {}{}", waiting.rank,
                       describe_node(set.graph(waiting.rank), waiting.node), target.rank, verb,
                       describe_node(set.graph(target.rank), target.node),
                       obstacle(target).second ? ", but its execution resource is busy" : "");
  }

 private:
  ClassIndex class_of(Place place) const { return matching_.folding().class_of[place.rank]; }
  bool has_started(Place place) const {
    return dry_run_.start(class_of(place), place.node) != DryRun::kNever;
  }
  bool has_ended(Place place) const {
    return dry_run_.end(class_of(place), place.node) != DryRun::kNever;
  }

  const DryRun& dry_run_;
  const Matching& matching_;
};

}  // namespace

Diagnostic explain_stall(const DryRun& dry_run, std::string_view code, std::string message) {
  constexpr std::size_t kLongestWalk = 1024;
  constexpr std::size_t kMostShown = 8;
  const Matching& matching = dry_run.matching();
  Diagnostic finding{.code = code, .message = std::move(message)};
  for (Rank rank = 0; rank < matching.set().num_npus(); ++rank) {
    if (!dry_run.is_done(matching.folding().class_of[rank])) finding.ranks.push_back(rank);
  }

  const WaitWalk walk(dry_run);
  std::vector<Place> path;
  std::map<Place, std::size_t> step_of;
  Place place = walk.first_wait(finding.ranks[0]);
  while (path.size() < kLongestWalk && step_of.emplace(place, path.size()).second) {
    path.push_back(place);
    place = walk.obstacle(walk.awaited(place)).first;
  }
  const bool is_closed = step_of.contains(place);
  const std::span<const Place> circle = std::span(path).subspan(is_closed ? step_of[place] : 0);

  for (const Place waiting : circle.first(std::min(circle.size(), kMostShown))) {
    finding.notes.push_back(walk.describe(waiting));
    finding.nodes.push_back(matching.set().graph(waiting.rank).nodes[waiting.node].id);
    finding.node_ranks.push_back(waiting.rank);
  }
  if (circle.size() > kMostShown) {
    finding.notes.push_back(fmt::format("and so on, round a circle of {}{}",
                                        is_closed ? "" : "over ", count_of(circle.size(), "wait")));
  }
  finding.notes.push_back(fmt::format("ranks that never finish: {}", format_ranks(finding.ranks)));
  return finding;
}

}  // namespace etforge
