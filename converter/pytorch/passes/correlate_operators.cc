// Correlates host nodes with Kineto's events. The events give the times, and the nodes the inputs.
#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "etforge/converter/pytorch/passes/run.h"

namespace etforge::pytorch {
namespace {

using Nodes = std::vector<const HostNode*>;

// Finds nodes by the id that `id_of` returns. Dense ids use an array, and the rest a hash map.
class NodeFinder {
 public:
  NodeFinder(const Nodes& nodes, std::int64_t (*id_of)(const HostNode&)) {
    for (const HostNode* node : nodes)
      lowest_ = std::min(lowest_, std::max<std::int64_t>(id_of(*node), 0));
    table_.resize(4 * nodes.size(), kNone);
    for (Index i = 0; i < nodes.size(); ++i) {
      const std::int64_t id = id_of(*nodes[i]);
      if (id < 0) continue;
      Index& entry =
          is_in_table(id) ? table_[id - lowest_] : others_.try_emplace(id, kNone).first->second;
      if (entry == kNone)
        entry = i;
      else
        ++duplicates_;
    }
  }

  Index find(std::int64_t id) const {
    if (is_in_table(id)) return table_[id - lowest_];
    const auto found = others_.find(id);
    return found == others_.end() ? kNone : found->second;
  }
  std::uint64_t duplicates() const { return duplicates_; }

 private:
  bool is_in_table(std::int64_t id) const {
    return id >= lowest_ && static_cast<std::uint64_t>(id - lowest_) < table_.size();
  }

  std::int64_t lowest_ = INT64_MAX;
  std::vector<Index> table_;
  std::unordered_map<std::int64_t, Index> others_;
  std::uint64_t duplicates_ = 0;
};

std::int64_t node_id_of(const HostNode& node) { return node.id; }
std::int64_t function_id_of(const HostNode& node) {
  return node.function_id > 0 ? node.function_id : kUnknown;
}

Nodes list_nodes(Run& run) {
  Nodes nodes;
  if (!run.host) return nodes;
  for (const Batch& batch : run.host->batches) {
    for (const HostNode& node : batch.nodes) nodes.push_back(&node);
  }
  const NodeFinder finder(nodes, node_id_of);
  run.statistics[Count::kDuplicateIds] += finder.duplicates();
  std::erase_if(nodes, [&](const HostNode* node) {
    const Role role = node->meaning.role;
    if (role == Role::kGroupTable) run.group_tables.push_back(node);
    if (role != Role::kRoot && finder.find(node->parent) == kNone)
      ++run.statistics[Count::kMissingParents];
    return role == Role::kRoot || role == Role::kGroupTable;
  });
  return nodes;
}

void sort_by_id(Nodes& nodes) { std::ranges::stable_sort(nodes, {}, &HostNode::id); }

void adopt_threads(std::map<Lane, std::vector<Operator>>& by_lane, Run& run) {
  for (auto& [lane, operators] : by_lane) {
    const auto first = static_cast<Index>(run.operators.size());
    for (Operator& op : operators) op.thread = static_cast<Index>(run.threads.size());
    if (run.operators.empty())
      run.operators = std::move(operators);
    else
      run.operators.insert(run.operators.end(), operators.begin(), operators.end());
    run.threads.push_back({.lane = lane,
                           .first_operator = first,
                           .end_operator = static_cast<Index>(run.operators.size())});
  }
}

// Without a device trace, makes up times that follow the order of the node ids.
void order_host_nodes(Nodes nodes, Run& run) {
  constexpr Nanoseconds kTick = 4;
  sort_by_id(nodes);
  const NodeFinder finder(nodes, node_id_of);
  // Gloo's label stays open until the wait, so PyTorch wrongly nests later operators in the call.
  // Move those up to the call's parent.
  std::vector<Index> parents(nodes.size(), kNone);
  std::vector<bool> is_over(nodes.size());
  for (Index i = 0; i < nodes.size(); ++i) {
    const Index parent = finder.find(nodes[i]->parent);
    if (parent >= i || nodes[parent]->thread != nodes[i]->thread) continue;
    const bool is_label = nodes[i]->meaning.role == Role::kGlooLabel;
    parents[i] = is_over[parent] ? parents[parent] : parent;
    if (is_label && nodes[parent]->meaning.role == Role::kCall) is_over[parent] = true;
  }
  std::vector<Nanoseconds> ends(nodes.size());
  for (Index i = nodes.size(); i-- > 0;) {
    ends[i] = std::max(ends[i], kTick * i + kTick / 2);
    if (parents[i] != kNone) ends[parents[i]] = std::max(ends[parents[i]], ends[i]);
  }
  std::map<Lane, std::vector<Operator>> by_lane;
  for (Index i = 0; i < nodes.size(); ++i)
    by_lane[{0, nodes[i]->thread}].push_back(
        {{kTick * i, ends[i]}, nullptr, nodes[i], 0, kNone, kNone, nodes[i]->meaning});
  adopt_threads(by_lane, run);
}

// Times in whole microseconds can tie. Ids break ties, unless one operator contains the other.
void sort_by_start(std::vector<Operator>& operators) {
  const auto key = [](const Operator& op) {
    return std::tuple(op.start, op.event->node, op.event->external_id);
  };
  if (!std::ranges::is_sorted(operators, {}, key)) std::ranges::stable_sort(operators, {}, key);
  constexpr std::size_t kLongestTie = 64;
  for (std::size_t i = 1; i < operators.size(); ++i) {
    for (std::size_t k = i; k > 0 && i - k < kLongestTie; --k) {
      const Operator& before = operators[k - 1];
      if (before.start != operators[k].start || before.length() == 0 ||
          before.end >= operators[k].end)
        break;
      std::swap(operators[k - 1], operators[k]);
    }
  }
}

void list_events(Run& run) {
  std::map<Lane, std::vector<Operator>> by_lane;
  std::pair<Lane, std::vector<Operator>*> latest;
  std::size_t count = 0;
  for (const Batch& batch : run.device->batches) count += batch.events.size();
  for (const Batch& batch : run.device->batches) {
    for (const Event& event : batch.events) {
      if (event.kind > EventKind::kLabel || event.meaning.role == Role::kGroupTable) continue;
      if (!event.has_time()) {
        ++run.statistics[Count::kMissingTimes];
        continue;
      }
      if (!latest.second || latest.first != event.lane) latest = {event.lane, &by_lane[event.lane]};
      if (by_lane.size() == 1) latest.second->reserve(count);
      latest.second->push_back(
          {{event.start, event.end}, &event, nullptr, 0, kNone, kNone, event.meaning});
    }
  }
  for (auto& [lane, operators] : by_lane) sort_by_start(operators);
  adopt_threads(by_lane, run);
}

// For each host node, the index of its operator or kNone.
using Correlations = std::vector<Index>;

std::size_t count_matches(const Correlations& matches) {
  return matches.size() - std::ranges::count(matches, kNone);
}

Correlations match_by_id(const Nodes& nodes, const Run& run, bool is_linked) {
  const NodeFinder finder(nodes, is_linked ? node_id_of : function_id_of);
  Correlations matches(nodes.size(), kNone);
  for (Index i = 0; i < run.operators.size(); ++i) {
    const Event& event = *run.operators[i].event;
    const Index node = finder.find(is_linked ? event.node : event.function_id);
    if (node != kNone && matches[node] == kNone && nodes[node]->name_hash == event.name_hash)
      matches[node] = i;
  }
  return matches;
}

// The hashes of a thread's names, each with the index of its node or operator.
struct NameSequence {
  std::vector<std::size_t> names;
  std::vector<Index> places;

  void add(const Record& record, Index place) {
    names.push_back(record.name_hash);
    places.push_back(place);
  }

  // Keeps only the names that `other` has too, since each trace has labels that the other lacks.
  NameSequence shared_with(const NameSequence& other) const {
    const std::unordered_set<std::size_t> known(other.names.begin(), other.names.end());
    NameSequence shared;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!known.contains(names[i])) continue;
      shared.names.push_back(names[i]);
      shared.places.push_back(places[i]);
    }
    return shared;
  }
};

using Names = std::span<const std::size_t>;

// Returns where a long prefix of `part` first occurs in `whole`, or 0 if none is found.
std::size_t locate_start(Names part, Names whole) {
  for (std::size_t length = part.size(); length > 0; length /= 4) {
    const auto found =
        std::search(whole.begin(), whole.end(),
                    std::boyer_moore_searcher(part.begin(),
                                              part.begin() + static_cast<std::ptrdiff_t>(length)));
    if (found != whole.end()) return found - whole.begin();
  }
  return 0;
}

// The fewest names to skip on each side, after which the two agree again for a while.
std::optional<std::pair<std::size_t, std::size_t>> resynchronise(Names a, Names b) {
  constexpr std::size_t kFarthest = 256;
  constexpr std::size_t kAgreement = 3;
  for (std::size_t skipped = 1; skipped <= kFarthest; ++skipped) {
    for (std::size_t i = 0; i <= skipped && i < a.size(); ++i) {
      const std::size_t k = skipped - i;
      if (k >= b.size()) continue;
      const std::size_t length = std::min({kAgreement, a.size() - i, b.size() - k});
      if (std::ranges::equal(a.subspan(i, length), b.subspan(k, length))) return std::pair(i, k);
    }
  }
  return std::nullopt;
}

// {node index, operator index}
using Pairs = std::vector<std::pair<Index, Index>>;

Pairs align_from(const NameSequence& nodes, std::size_t i, const NameSequence& events,
                 std::size_t k) {
  Pairs pairs;
  while (i < nodes.names.size() && k < events.names.size()) {
    if (nodes.names[i] == events.names[k]) {
      pairs.emplace_back(nodes.places[i++], events.places[k++]);
      continue;
    }
    const auto skip = resynchronise(Names(nodes.names).subspan(i), Names(events.names).subspan(k));
    if (!skip) break;
    i += skip->first;
    k += skip->second;
  }
  return pairs;
}

// Either trace may have begun before the other. Layers repeat, so each start is tried to the end.
Pairs align(const NameSequence& all_nodes, const NameSequence& all_events) {
  const NameSequence nodes = all_nodes.shared_with(all_events);
  const NameSequence events = all_events.shared_with(all_nodes);
  Pairs best = align_from(nodes, 0, events, locate_start(nodes.names, events.names));
  for (const std::size_t first_node : {std::size_t{0}, locate_start(events.names, nodes.names)}) {
    if (best.size() == std::min(nodes.names.size(), events.names.size())) break;
    if (Pairs pairs = align_from(nodes, first_node, events, 0); pairs.size() > best.size())
      best = std::move(pairs);
  }
  return best;
}

// `nodes` must be sorted by id. Threads are paired by how well their names align.
Correlations match_by_order(const Nodes& nodes, const Run& run) {
  std::map<std::int64_t, NameSequence> host_threads;
  for (Index i = 0; i < nodes.size(); ++i) host_threads[nodes[i]->thread].add(*nodes[i], i);
  Correlations matches(nodes.size(), kNone);
  std::vector<bool> is_taken(run.threads.size());
  // The first thread shows which of several identical steps the host trace holds.
  std::optional<Nanoseconds> earliest;
  for (const auto& [number, sequence] : host_threads) {
    Pairs best;
    for (const Thread& thread : run.threads) {
      NameSequence events;
      for (Index i = thread.first_operator;
           i < thread.end_operator && !is_taken[run.operators[i].thread]; ++i) {
        const Operator& op = run.operators[i];
        if (op.start >= earliest.value_or(op.start)) events.add(*op.event, i);
      }
      if (auto pairs = align(sequence, events); pairs.size() > best.size()) best = std::move(pairs);
    }
    if (best.empty()) continue;
    is_taken[run.operators[best[0].second].thread] = true;
    if (best[0].first == 0) earliest = run.operators[best[0].second].start;
    for (const auto& [node, op] : best) matches[node] = op;
  }
  return matches;
}

// Keeps each uncorrelated host node, with no duration, just before the next operator of its thread.
// Its work counts only if `counts` is set, which means that no event can duplicate it.
void keep_unlinked(const Nodes& nodes, bool counts, Run& run) {
  std::map<std::int64_t, std::vector<std::pair<std::int64_t, Index>>> linked;  // By host thread.
  std::int64_t first = INT64_MAX;
  std::int64_t last = kUnknown;
  for (Index i = 0; i < run.operators.size(); ++i) {
    const HostNode* node = run.operators[i].node;
    if (!node || node->meaning.role == Role::kGlooLabel) continue;
    linked[node->thread].emplace_back(node->id, i);
    first = std::min({first, node->id, node->parent});
    last = std::max(last, node->id);
  }
  for (auto& [thread, ids] : linked) std::ranges::sort(ids);
  std::vector<std::vector<Operator>> before(run.operators.size());
  for (const HostNode* node : nodes) {
    const auto& ids = linked[node->thread];
    if (ids.empty() || node->id < first || node->id > last) {
      ++run.statistics[Count::kUnlinkedOperators];
      continue;
    }
    const Index next = std::ranges::lower_bound(ids.begin(), ids.end() - 1,
                                                std::pair<std::int64_t, Index>(node->id, 0))
                           ->second;
    const Operator& after = run.operators[next];
    const bool is_caller = after.node->parent == node->id;
    before[next].push_back(
        {{after.start, is_caller && node->meaning.role == Role::kCall ? after.end : after.start},
         nullptr,
         node,
         0,
         kNone,
         kNone,
         counts ? node->meaning : Meaning()});
  }
  std::map<Lane, std::vector<Operator>> by_lane;
  for (Index i = 0; i < run.operators.size(); ++i) {
    before[i].push_back(run.operators[i]);
    std::ranges::copy(before[i],
                      std::back_inserter(by_lane[run.threads[run.operators[i].thread].lane]));
  }
  run.operators.clear();
  run.threads.clear();
  adopt_threads(by_lane, run);
}

}  // namespace

void correlate_operators(Run& run) {
  Nodes nodes;
  parallel_for(2, [&](std::size_t side) {
    if (side == 0)
      nodes = list_nodes(run);
    else if (run.device)
      list_events(run);
  });
  if (!run.device) {
    order_host_nodes(std::move(nodes), run);
    return;
  }
  const bool is_linked = !run.operators.empty() && run.operators[0].event->node != kUnknown;
  run.linked_by = is_linked ? Count::kOperatorsLinked : Count::kOperatorsById;
  Correlations matches = match_by_id(nodes, run, is_linked);
  const std::size_t possible = std::min(nodes.size(), run.operators.size());
  if (!is_linked && 2 * count_matches(matches) < possible) {
    sort_by_id(nodes);
    matches = match_by_order(nodes, run);
    run.linked_by = Count::kOperatorsByOrder;
  }
  if (!nodes.empty() && 2 * count_matches(matches) < std::max<std::size_t>(possible, 1)) {
    run.statistics.warn(
        {code::kNotLinked,
         fmt::format("CORRELATION FAILED on rank {}: only {} of the {} in {} could be "
                     "found in {}, so the graph comes from the second file alone",
                     run.rank, count_matches(matches), count_of(nodes.size(), "operator"),
                     run.host->path, run.device->path),
         "record both in one run, with ProfilerActivity.CPU among the activities"});
    matches.assign(nodes.size(), kNone);
  }
  Nodes unlinked;
  for (Index i = 0; i < nodes.size(); ++i) {
    if (matches[i] != kNone)
      run.operators[matches[i]].node = nodes[i];
    else if (nodes[i]->meaning.role != Role::kGlooLabel)
      unlinked.push_back(nodes[i]);
  }
  sort_by_id(unlinked);
  if (!unlinked.empty()) keep_unlinked(unlinked, run.linked_by != Count::kOperatorsByOrder, run);
}

void count_operators(Run& run) {
  if (!run.host || !run.device) return;
  for (const Operator& op : run.operators) {
    const Count with_node = op.event ? run.linked_by : Count::kHostTraceOnly;
    ++run.statistics[op.node ? with_node : Count::kDeviceTraceOnly];
  }
}

}  // namespace etforge::pytorch
