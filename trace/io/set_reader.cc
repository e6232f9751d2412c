#include "etforge/trace/io/set_reader.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <limits>
#include <map>
#include <mutex>
#include <unordered_map>

#include "etforge/base/json.h"
#include "etforge/base/parallel.h"
#include "etforge/trace/attribute.h"
#include "etforge/trace/io/group_file.h"
#include "etforge/trace/io/text_repair.h"

namespace etforge {
namespace {

bool means_all_ranks(const std::string& name) { return name.empty() || name == "0"; }

// Turns what a file says about its groups and peers into the forms that ranks can share.
class GroupAndPeerResolver {
 public:
  GroupAndPeerResolver(std::vector<NamedGroup>& groups, Rank num_npus,
                       const SetReadOptions& options)
      : groups_(groups), world_(1, num_npus), options_(options) {
    for (NamedGroup& group : groups) learn(group);
  }

  bool knows(const std::string& name) const { return name.empty() || by_name_.contains(name); }

  void infer(const std::string& name, std::vector<Rank> users) {
    const bool is_default = means_all_ranks(name);
    groups_.push_back({name, is_default ? Group(world_).members(0) : std::move(users),
                       is_default ? NamedGroup::Source::kDefault : NamedGroup::Source::kInferred});
    learn(groups_.back());
  }

  Graph resolve(TraceFile file, Rank rank) {
    Graph& graph = file.graph;
    LinkTable<Group> groups(graph.groups);
    std::vector<std::uint32_t> group_indices;
    group_indices.reserve(file.groups.size());
    for (const GroupReference& reference : file.groups)
      group_indices.push_back(groups.index_of(group_for(reference, rank)));
    for (Node& node : graph.nodes) {
      if (node.type != NodeType::kCollective) continue;
      node.link = group_indices[node.link];
      if (node.is_collective() && node.kind == CollectiveKind::kAllGather)
        count_whole_buffer(graph, node);
    }
    const std::int64_t count = world_.size();
    for (Peer& peer : graph.peers) {
      if (peer.value < 0 || peer.value >= count) continue;
      peer = {Peer::Kind::kShift, (peer.value + count - rank) % count, world_};
    }
    return std::move(graph);
  }

 private:
  struct Known {
    Group for_members;
    Group as_list;
  };

  void learn(NamedGroup& named) {
    const bool is_default = named.source == NamedGroup::Source::kDefault;
    named.communicator = is_default ? Group::kUnnamed : copies_[named.members]++;
    by_name_[named.name] = {
        Group::of_members(named.members, world_.size()).with_communicator(named.communicator),
        Group::listed(named.members).with_communicator(named.communicator)};
  }

  Group group_for(const GroupReference& reference, Rank rank) {
    if (!reference.name.empty()) {
      const Known& known = by_name_.at(reference.name);
      // A non-member gets the list. An axis would give it another group, and hide the error.
      if (known.as_list.communicator() != Group::kUnnamed) {
        return known.as_list.index_of(rank) ? known.for_members : known.as_list;
      }
    }
    Axis axis = world_;
    if (std::ranges::count(reference.involved, false) > 0) {
      const std::scoped_lock lock(shape_mutex_);
      axis = options_.shape(world_.size(), reference.involved.size()).axis(reference.involved);
    }
    return Group(axis).with_communicator(Group::kUnnamed);
  }

  static void count_whole_buffer(Graph& graph, Node& node) {
    const Rank members = graph.groups[node.link].size();
    const Total whole = Total{node.bytes} * members;
    const Bytes shard = node.bytes;
    node.bytes =
        static_cast<Bytes>(std::min<Total>(whole, std::numeric_limits<std::int64_t>::max()));
    if (const auto exact = find_attribute(graph.extras(node), schema::kExactSize)) {
      if (exact->integer() && divide_up(exact->bits, members) == shard) node.bytes = exact->bits;
      node.extras = graph.strings.intern(without_attributes(
          graph.extras(node), [](std::string_view name) { return name == schema::kExactSize; }));
    }
  }

  std::vector<NamedGroup>& groups_;
  Axis world_;
  const SetReadOptions& options_;
  std::unordered_map<std::string, Known> by_name_;
  std::map<std::vector<Rank>, std::uint32_t> copies_;
  std::mutex shape_mutex_;
};

// Keeps one copy of each distinct graph, so memory grows with classes and not with ranks.
class GraphStore {
 public:
  explicit GraphStore(const SetReadOptions& options) : options_(options) {}

  GraphIndex add(Graph graph) {
    std::uint64_t hash = std::hash<std::string>()(graph.header);
    for (const Node& node : graph.nodes) {
      hash = hash * 31 + node.id + node.bytes + node.flops +
             static_cast<std::uint64_t>(node.duration ^ node.tag);
    }
    for (const Peer& peer : graph.peers) hash = mix(hash, static_cast<std::uint64_t>(peer.value));
    for (const Group& group : graph.groups) hash = mix(hash, group.member(0, 0));

    const std::scoped_lock lock(mutex_);
    const auto [first, last] = by_hash_.equal_range(hash);
    for (auto same = first; options_.fold && same != last; ++same) {
      if (graphs_[same->second] == graph) return same->second;
    }
    nodes_ += graph.size();
    if (nodes_ > options_.limits.max_total_nodes) {
      exceed_limit("the traces hold too many distinct nodes", "max_total_nodes",
                   options_.limits.max_total_nodes);
    }
    if (options_.fold) by_hash_.emplace(hash, graphs_.size());
    graphs_.push_back(std::move(graph));
    return static_cast<GraphIndex>(graphs_.size() - 1);
  }

  void move_into(TraceSet& set) {
    const std::vector<GraphIndex> stored = set.graph_of;
    for (const Rank rank : renumber(set.graph_of))
      set.graphs.push_back(std::move(graphs_[stored[rank]]));
  }

 private:
  const SetReadOptions& options_;
  std::mutex mutex_;
  std::deque<Graph> graphs_;
  std::unordered_multimap<std::uint64_t, GraphIndex> by_hash_;
  std::uint64_t nodes_ = 0;
};

TraceFile read_rank(const Path& path, Rank rank, const SetReadOptions& options) {
  TraceFile file = options.read(path.string(), {.rank = rank, .limits = options.limits});
  for (std::uint32_t index = 0; index < file.groups.size(); ++index) {
    if (is_utf8(file.groups[index].name)) continue;
    file.groups[index].name = as_utf8(file.groups[index].name);
    const auto user = std::ranges::find_if(file.graph.nodes, [&](const Node& node) {
      return node.type == NodeType::kCollective && node.link == index;
    });
    file.facts.bad_text = {BadText::Place::kAttribute, user->id};
  }
  return file;
}

// Repairs invalid UTF-8 once per distinct graph, which is far cheaper than once per file.
void repair_graphs(TraceSet& set, Provenance& provenance) {
  std::vector<std::optional<BadText>> found(set.graphs.size());
  parallel_for(found.size(), [&](std::size_t i) { found[i] = repair_text(set.graphs[i]); });
  for (Rank rank = 0; rank < set.num_npus(); ++rank) {
    if (const auto& bad = found[set.graph_of[rank]]) provenance.files[rank].facts.bad_text = bad;
  }
}

// Counts the ranks. For a single file, this includes those that its groups and peers refer to.
Rank count_ranks(const RankFiles& files, const Provenance& provenance,
                 const SetReadOptions& options) {
  const auto& [last_rank, last_path] = *files.by_rank.rbegin();
  std::uint64_t count = std::max(options.num_npus, last_rank + 1);
  if (files.is_single_file && options.num_npus == 0) {
    for (const NamedGroup& group : provenance.groups) {
      count = std::max<std::uint64_t>(count, std::ranges::max(group.members) + 1);
    }
    for (const Peer& peer : read_rank(last_path, last_rank, options).graph.peers) {
      if (peer.value >= 0) count = std::max(count, static_cast<std::uint64_t>(peer.value) + 1);
    }
  }
  if (count > options.limits.max_npus) {
    exceed_limit("the files speak of " + count_of(count, "NPU"), "max_npus",
                 options.limits.max_npus);
  }
  return static_cast<Rank>(count);
}

}  // namespace

TraceSet read_trace_set(const RankFiles& files, const SetReadOptions& options) {
  Provenance provenance{.prefix = (files.folder / files.prefix).string(),
                        .is_single_file = files.is_single_file};
  if (options.group_file) {
    provenance.group_file = options.group_file->string();
    provenance.groups = parse_group_file(
        options.group_text ? *options.group_text : read_text(*options.group_file, options.limits),
        provenance.group_file);
  }
  const Rank num_npus = count_ranks(files, provenance, options);
  provenance.files.resize(num_npus);

  TraceSet set;
  GraphStore store(options);
  GroupAndPeerResolver resolver(provenance.groups, num_npus, options);
  set.graph_of.assign(num_npus, store.add({}));

  const std::vector<std::pair<Rank, Path>> listed(files.by_rank.begin(), files.by_rank.end());
  // A file that uses an undefined group name waits until all users of that name are known.
  std::vector<std::unique_ptr<TraceFile>> waiting(listed.size());
  std::atomic<std::uint64_t> done = 0;
  parallel_for(listed.size(), [&](std::size_t i) {
    const auto& [rank, path] = listed[i];
    TraceFile file = read_rank(path, rank, options);
    provenance.files[rank] = {path.string(), file.facts};
    if (std::ranges::all_of(file.groups,
                            [&](const auto& group) { return resolver.knows(group.name); })) {
      set.graph_of[rank] = store.add(resolver.resolve(std::move(file), rank));
    } else {
      waiting[i] = std::make_unique<TraceFile>(std::move(file));
    }
    if (options.progress) options.progress(++done, listed.size());
  });

  std::map<std::string, std::vector<Rank>> users;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    if (!waiting[i]) continue;
    for (const GroupReference& group : waiting[i]->groups) {
      if (resolver.knows(group.name)) continue;
      std::vector<Rank>& ranks = users[group.name];
      if (ranks.empty() || ranks.back() != listed[i].first) ranks.push_back(listed[i].first);
    }
  }
  for (auto& [name, ranks] : users) resolver.infer(name, std::move(ranks));
  parallel_for(listed.size(), [&](std::size_t i) {
    const Rank rank = listed[i].first;
    if (waiting[i]) set.graph_of[rank] = store.add(resolver.resolve(std::move(*waiting[i]), rank));
  });

  store.move_into(set);
  repair_graphs(set, provenance);
  set.lowered_from = provenance.files[listed[0].first].facts.lowered_from;
  set.provenance = std::move(provenance);
  return set;
}

}  // namespace etforge
