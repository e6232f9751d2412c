#include "etforge/analysis/report/tracks.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "etforge/analysis/breakdown.h"
#include "etforge/analysis/timeline.h"

namespace etforge {
namespace {

using Slice = RankTracks::Slice;
using Lane = RankTracks::Lane;

constexpr std::size_t kMostTracks = 12;
constexpr std::size_t kMostLanes = 4;

struct Stream {
  std::string_view name;
  std::vector<Slice> slices;
  Total device_time = 0;
  Total host_time = 0;
  Total transfer_time = 0;

  bool computes() const { return device_time + host_time >= transfer_time; }
  Total time() const { return device_time + host_time + transfer_time; }
};

std::vector<Stream> streams_of(const Simulation& simulation, ClassIndex rank_class) {
  const Graph& graph = simulation.matching->graph(rank_class);
  std::map<std::string_view, Stream> by_name;
  AnnotationCache annotations(graph);
  for (NodeIndex index = 0; index < graph.size(); ++index) {
    const Node& node = graph.nodes[index];
    const Annotations& notes = annotations.of(node);
    const Nanoseconds start = simulation.transfer_start({rank_class, index});
    const Nanoseconds end = simulation.times[rank_class][index].end;
    if (end <= start || is_delay(node, notes)) continue;
    const std::string_view name = track_of(node, notes);
    Stream& stream = by_name[name];
    stream.name = name;
    stream.slices.push_back({start, end, end - start, index});
    Total& computing = node.on_host ? stream.host_time : stream.device_time;
    (is_transfer(node) ? stream.transfer_time : computing) += end - start;
  }
  std::vector<Stream> streams;
  streams.reserve(by_name.size());
  for (auto& [name, stream] : by_name) streams.push_back(std::move(stream));
  return streams;
}

// Merges the least busy streams into one, and sorts all into the order of RankTracks::tracks.
void arrange_streams(std::vector<Stream>& streams) {
  if (streams.size() > kMostTracks) {
    std::ranges::stable_sort(streams, std::greater(), &Stream::time);
    Stream& others = streams[kMostTracks - 1];
    others.name = "other streams";
    for (const Stream& stream : std::span(streams).subspan(kMostTracks)) {
      others.slices.insert(others.slices.end(), stream.slices.begin(), stream.slices.end());
      others.device_time += stream.device_time;
      others.host_time += stream.host_time;
      others.transfer_time += stream.transfer_time;
    }
    streams.resize(kMostTracks);
  }
  std::ranges::stable_sort(streams, std::greater(), [](const Stream& stream) {
    return stream.computes() ? std::tuple(true, stream.device_time, stream.host_time)
                             : std::tuple(false, Total{0}, Total{0});
  });
}

// Appends slices to a lane, merging each into the last if they overlap or fit into the grain.
class LaneWriter {
 public:
  bool is_free_at(Nanoseconds time) const { return lane_.empty() || lane_.back().end <= time; }

  void add(const Slice& slice, Nanoseconds grain) {
    if (lane_.empty() || (is_free_at(slice.start) && slice.end - lane_.back().start > grain)) {
      lane_.push_back(slice);
      longest_ = slice.busy;
      return;
    }
    Slice& last = lane_.back();
    last.busy += std::clamp<Nanoseconds>(slice.end - last.end, 0, slice.busy);
    last.end = std::max(last.end, slice.end);
    last.count += slice.count;
    if (slice.busy > longest_) last.node = slice.node;
    longest_ = std::max(longest_, slice.busy);
  }

  Lane finish() && { return std::move(lane_); }

 private:
  Lane lane_;
  Nanoseconds longest_ = 0;  // Among those in the last slice.
};

std::vector<Lane> lanes_of(std::span<const Slice> slices, Nanoseconds grain) {
  std::vector<LaneWriter> writers;
  for (const Slice& slice : slices) {
    std::size_t at = 0;
    while (at < writers.size() && at + 1 < kMostLanes && !writers[at].is_free_at(slice.start)) ++at;
    if (at == writers.size()) writers.emplace_back();
    writers[at].add(slice, grain);
  }
  std::vector<Lane> lanes;
  lanes.reserve(writers.size());
  for (LaneWriter& writer : writers) lanes.push_back(std::move(writer).finish());
  return lanes;
}

// Deduplicates the names of a rank's slices, and their other attributes, into two tables.
class SliceTables {
 public:
  SliceTables(const Graph& graph, Rank rank) : graph_(graph), rank_(rank), annotations_(graph) {}

  std::size_t name_of_node(const Node& node) {
    constexpr std::size_t kLongestName = 500;
    const std::string_view name = graph_.name(node);
    const auto [entry, is_new] = name_numbers_.try_emplace(name, name_numbers_.size());
    if (is_new)
      names_.push(std::string(name.substr(0, kLongestName)) +
                  (name.size() > kLongestName ? "..." : ""));
    return entry->second;
  }

  std::size_t kind_of(const Node& node) {
    const Annotations& notes = annotations_.of(node);
    const Key key(node.type, node.kind, node.link, node.on_host, node.stands_alone, node.flops,
                  node.bytes, notes.op, notes.pass, notes.axis, notes.shape);
    const auto [entry, is_new] = kind_numbers_.try_emplace(key, kind_numbers_.size());
    if (is_new) kinds_.push(describe(node, notes));
    return entry->second;
  }

  Json finish(Json tracks) && {
    Json json = Json::object();
    json.add("names", std::move(names_));
    json.add("kinds", std::move(kinds_));
    json.add("tracks", std::move(tracks));
    return json;
  }

 private:
  using Key = std::tuple<NodeType, CollectiveKind, std::uint32_t, bool, bool, Flops, Bytes,
                         OperatorClass, Pass, std::string_view, std::vector<std::uint64_t>>;

  Json describe(const Node& node, const Annotations& notes) const {
    const bool is_remote = is_transfer(node) && !node.is_collective() && !node.is_message();
    Json kind = Json::object({{"category", is_remote ? "remote memory" : category_of(node, notes)},
                              {"transfer", is_transfer(node)}});
    if (node.on_host && !is_transfer(node)) kind.add("host", true);
    if (notes.pass != Pass::kNone) kind.add("pass", name_of(notes.pass));
    if (node.flops > 0) kind.add("flops", node.flops);
    if (node.bytes > 0) kind.add("bytes", node.bytes);
    if (!notes.shape.empty()) kind.add("shape", Json::array(notes.shape));
    if (!notes.axis.empty()) kind.add("axis", notes.axis);
    if (node.is_collective()) kind.add("members", graph_.groups[node.link].size());
    if (node.is_message()) kind.add("peer", graph_.peers[node.link].of(rank_));
    return kind;
  }

  const Graph& graph_;
  Rank rank_;
  AnnotationCache annotations_;
  std::unordered_map<std::string_view, std::size_t> name_numbers_;
  std::map<Key, std::size_t> kind_numbers_;
  Json names_ = Json::array();
  Json kinds_ = Json::array();
};

// Delta-encodes starts and names, so that most numbers repeat or are 0 and deflate well.
Json lane_json(const Lane& lane, const Graph& graph, std::span<const NodeTimes> times,
               SliceTables& tables) {
  static constexpr auto kColumns = std::to_array<std::string_view>(
      {"gap", "length", "idle", "count", "waited", "name_step", "kind"});
  std::vector<Json> columns(kColumns.size(), Json::array());
  Nanoseconds previous_end = 0;
  std::int64_t previous_name = 0;
  for (const Slice& slice : lane) {
    const Node& node = graph.nodes[slice.node];
    const auto name = static_cast<std::int64_t>(tables.name_of_node(node));
    const std::array<std::int64_t, kColumns.size()> row = {
        slice.start - std::exchange(previous_end, slice.end),
        slice.end - slice.start,
        slice.end - slice.start - slice.busy,
        slice.count,
        slice.count == 1 ? slice.start - times[slice.node].start : 0,
        name - std::exchange(previous_name, name),
        static_cast<std::int64_t>(tables.kind_of(node))};
    for (std::size_t i = 0; i < row.size(); ++i) columns[i].push(row[i]);
  }
  Json json = Json::object();
  for (std::size_t i = 0; i < columns.size(); ++i)
    json.add(std::string(kColumns[i]), std::move(columns[i]));
  return json;
}

}  // namespace

std::uint64_t RankTracks::slices() const {
  std::uint64_t count = 0;
  for (const Track& track : tracks) {
    for (const Lane& lane : track.lanes) count += lane.size();
  }
  return count;
}

std::uint64_t RankTracks::nodes() const {
  std::uint64_t count = 0;
  for (const Track& track : tracks) {
    for (const Lane& lane : track.lanes) {
      for (const Slice& slice : lane) count += slice.count;
    }
  }
  return count;
}

RankTracks tracks_of(const Simulation& simulation, Rank rank, std::uint64_t max_slices) {
  const ClassIndex rank_class = simulation.matching->folding().class_of[rank];
  std::vector<Stream> streams = streams_of(simulation, rank_class);
  arrange_streams(streams);
  for (Stream& stream : streams) std::ranges::stable_sort(stream.slices, {}, &Slice::start);
  const Nanoseconds end = simulation.end_of(rank_class);
  const auto finest =
      static_cast<Nanoseconds>(end / std::max<std::uint64_t>(max_slices, 1) / 4 + 1);
  for (Nanoseconds grain = 0;;
       grain = std::max(finest, grain + std::min(grain / 2 + 1, end - grain))) {
    RankTracks result{.grain = grain};
    for (const Stream& stream : streams)
      result.tracks.push_back(
          {std::string(stream.name), stream.computes(), lanes_of(stream.slices, grain)});
    if (result.slices() <= max_slices || grain >= end) return result;
  }
}

Json tracks_json(const RankTracks& tracks, const Simulation& simulation, Rank rank) {
  const Graph& graph = simulation.set->graph(rank);
  const std::vector<NodeTimes>& times =
      simulation.times[simulation.matching->folding().class_of[rank]];
  SliceTables tables(graph, rank);
  Json list = Json::array();
  for (const RankTracks::Track& track : tracks.tracks) {
    Json lanes = Json::array();
    for (const Lane& lane : track.lanes) lanes.push(lane_json(lane, graph, times, tables));
    Json item = Json::object({{"name", track.name}, {"computes", track.computes}});
    item.add("lanes", std::move(lanes));
    list.push(std::move(item));
  }
  return std::move(tables).finish(std::move(list));
}

}  // namespace etforge
