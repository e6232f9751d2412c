#include "etforge/converter/pytorch/job/call_nodes.h"

#include <algorithm>
#include <numeric>

#include "etforge/trace/model_facts.h"

namespace etforge::pytorch {
namespace {

// Derives the calls of unrecorded ranks from those of the recorded ranks.
class StandIns {
 public:
  explicit StandIns(const Job& job)
      : job_(job), calls_(job.groups.size()), groups_of_(job.num_npus()) {
    for (const Run& run : job.runs) {
      for (const Call& call : run.calls) {
        if (call.is_matched && call.is_collective()) calls_[call.group][run.rank].push_back(&call);
        if (call.is_matched && call.peer && job.run_of[*call.peer] == kNone)
          messages_[*call.peer].emplace_back(run.rank, &call);
      }
    }
    for (Index group = 0; group < calls_.size(); ++group) {
      if (calls_[group].empty()) continue;
      for (const Rank member : job.groups[group].members) groups_of_[member].push_back(group);
      is_uneven_.resize(group + 1);
      is_uneven_[group] = std::ranges::any_of(calls_[group].begin()->second, [](const Call* call) {
        return !call->send_sizes.empty();
      });
    }
  }

  // Ranks with equal keys get equal graphs.
  std::vector<Index> key_of(Rank rank) const {
    std::vector<Index> key = groups_of_[rank];
    const bool is_unique = messages_.contains(rank) ||
                           std::ranges::any_of(key, [&](Index group) { return is_uneven_[group]; });
    key.push_back(is_unique ? rank : kNone);
    return key;
  }

  Graph graph_of(Rank rank) const {
    Graph graph;
    add_to_header({.stands_in = 1}, {}, graph);
    CallNodes nodes(job_, graph);
    const Node node{.name = graph.strings.add("stand-in")};
    for (const Index group : groups_of_[rank]) {
      for (std::size_t k = 0; k < calls_[group].begin()->second.size(); ++k)
        nodes.append(own_part(rank, group, k), node, {});
    }
    const auto messages = messages_.find(rank);
    if (messages == messages_.end()) return graph;
    for (const auto& [peer, theirs] : messages->second) {
      Call call = *theirs;
      call.type = theirs->type == NodeType::kSend ? NodeType::kRecv : NodeType::kSend;
      call.peer = peer;
      nodes.append(call, node, {});
    }
    return graph;
  }

 private:
  // Returns the rank's k-th call on `group`. Uneven sizes are known only for recorded members.
  Call own_part(Rank rank, Index group, std::size_t k) const {
    Call call = *calls_[group].begin()->second[k];
    if (call.send_sizes.empty()) return call;
    const std::vector<Rank>& members = job_.groups[group].members;
    const auto own = std::ranges::find(members, rank) - members.begin();
    for (std::size_t i = 0; i < members.size(); ++i) {
      const auto recorded = calls_[group].find(members[i]);
      const bool is_known = recorded != calls_[group].end();
      call.send_sizes[i] = is_known ? recorded->second[k]->recv_sizes[own] : 0;
      call.recv_sizes[i] = is_known ? recorded->second[k]->send_sizes[own] : 0;
    }
    call.bytes = std::accumulate(call.send_sizes.begin(), call.send_sizes.end(), Bytes{0});
    return call;
  }

  const Job& job_;
  std::vector<std::map<Rank, std::vector<const Call*>>> calls_;  // By group.
  std::vector<bool> is_uneven_;
  std::vector<std::vector<Index>> groups_of_;  // By rank.
  std::map<Rank, std::vector<std::pair<Rank, const Call*>>> messages_;
};

}  // namespace

NodeIndex CallNodes::append(const Call& call, Node node, Annotations notes, std::string extras) {
  node.id = graph_.size();
  node.type = *call.type;
  node.bytes = call.bytes;
  node.duration = call.transfer;
  node.origin = call.transfer > 0 ? DurationOrigin::kRecorded : DurationOrigin::kGiven;
  notes.axis = job_.descriptions[call.group];
  notes.is_amount_unknown = call.is_size_unknown;
  if (call.is_collective()) {
    const auto [entry, is_new] = group_indices_.try_emplace(call.group);
    const NamedGroup& group = job_.groups[call.group];
    if (is_new)
      entry->second = groups_.index_of(
          Group::of_members(group.members, job_.num_npus()).with_communicator(group.communicator));
    node.link = entry->second;
    node.kind = call.kind;
    notes.root = static_cast<Rank>(call.partner.value_or(0));
    notes.send_sizes = call.send_sizes;
    notes.recv_sizes = call.recv_sizes;
  } else {
    node.link = peers_.index_of({.value = *call.peer});
    node.tag = call.tag;
  }
  node.forms = standard_forms(node);
  notes.append_to(extras);
  node.extras = graph_.strings.intern(extras);
  const auto [latest, is_first] = latest_.try_emplace({node.type, node.link, node.tag});
  const Dependency before(std::exchange(latest->second, graph_.size()));
  if (!is_first) depend_once(graph_, before);
  return graph_.append(node);
}

void add_stand_ins(const Job& job, TraceSet& set) {
  if (job.runs.size() == job.num_npus()) return;
  const StandIns stand_ins(job);
  std::map<std::vector<Index>, GraphIndex> known;
  for (Rank rank = 0; rank < job.num_npus(); ++rank) {
    if (job.run_of[rank] != kNone) continue;
    const auto [entry, is_new] = known.try_emplace(stand_ins.key_of(rank), set.graphs.size());
    if (is_new) set.graphs.push_back(stand_ins.graph_of(rank));
    set.graph_of[rank] = entry->second;
  }
  std::vector<Graph> unordered = std::exchange(set.graphs, {});
  const std::vector<GraphIndex> places = set.graph_of;
  for (const Rank rank : renumber(set.graph_of))
    set.graphs.push_back(std::move(unordered[places[rank]]));
}

}  // namespace etforge::pytorch
