#include "etforge/system/imperfections.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/parallel.h"
#include "etforge/base/thousands.h"
#include "etforge/trace/annotations.h"
#include "etforge/trace/duration.h"
#include "etforge/trace/folding.h"

namespace etforge {
namespace {

using Slowed = Imperfections::Entry;

double percentage(std::string_view key, std::string_view text, double least, double most) {
  const std::optional<double> value = parse_percent(text);
  if (value && *value >= least && *value <= most) return *value;
  throw Error(code::kBadSystem,
              fmt::format("`{}` must be a percentage from {}% to {}%, but it is `{}`", key, least,
                          most, text));
}

void add_entry(std::vector<Slowed>& entries, std::string_view ranks, double percent,
               std::size_t dimension) {
  refuse_thousands_commas(ranks);
  std::optional<RankSet> set = RankSet::parse(ranks);
  if (!set)
    throw Error(code::kBadSystem, fmt::format("`{}` is no list of ranks", ranks),
                "write it like `3` or `0,8-11`");
  std::erase_if(entries, [&](const Slowed& entry) {
    return entry.dimension == dimension && entry.ranks.text == set->text;
  });
  entries.push_back({std::move(*set), percent, dimension});
}

const Slowed* entry_for(const std::vector<Slowed>& entries, Rank rank, std::size_t dimension) {
  const auto found = std::find_if(entries.rbegin(), entries.rend(), [&](const Slowed& entry) {
    return entry.dimension == dimension && entry.ranks.contains(rank);
  });
  return found == entries.rend() ? nullptr : &*found;
}

}  // namespace

bool Imperfections::set(std::string_view key, std::string_view text) {
  constexpr double kMostPercent = 100'000;
  const std::string_view head = key.substr(0, key.find('.'));
  const std::string_view rest = key.substr(std::min(head.size() + 1, key.size()));
  if (key == "jitter") {
    jitter = percentage(key, text, 0, kMostPercent);
  } else if (key == "seed") {
    const std::optional<std::uint64_t> number = parse_unsigned(text);
    if (!number)
      throw Error(code::kBadSystem,
                  fmt::format("`seed` must be a whole number, but it is `{}`", text));
    seed = *number;
  } else if (head == "slow_ranks") {
    add_entry(slow_ranks, rest, percentage(head, text, 0, kMostPercent), 0);
  } else if (head == "slow_links") {
    const std::optional<std::uint64_t> dimension = parse_unsigned(rest.substr(0, rest.find('.')));
    if (!dimension || rest.find('.') == std::string_view::npos)
      throw Error(code::kBadSystem, "`slow_links` goes by dimension and then by ranks",
                  "as in `slow_links: {1: {8-15: 50%}}`");
    add_entry(slow_links, rest.substr(rest.find('.') + 1), percentage(head, text, 0.01, 100),
              *dimension);
  } else {
    return false;
  }
  return true;
}

void Imperfections::add_to(Json& system) const {
  const auto with = [](Json entries, const Slowed& entry) {
    if (entries.is_null()) entries = Json::object();
    entries.set(entry.ranks.text, fmt::format("{}%", entry.percent));
    return entries;
  };
  for (const Slowed& entry : slow_ranks)
    system.set("slow_ranks", with(system["slow_ranks"], entry));
  Json links = Json::object();
  for (const Slowed& entry : slow_links) {
    const std::string dimension = std::to_string(entry.dimension);
    links.set(dimension, with(links[dimension], entry));
  }
  if (!slow_links.empty()) system.add("slow_links", std::move(links));
  if (jitter == 0) return;
  system.add("jitter", fmt::format("{}%", jitter));
  system.add("seed", seed);
}

void Imperfections::check(const Shape& shape) const {
  for (const auto& [what, entries] :
       {std::pair("slow_ranks", &slow_ranks), {"slow_links", &slow_links}}) {
    for (const Slowed& entry : *entries) {
      if (entry.ranks.highest() >= shape.num_npus())
        throw Error(code::kBadSystem,
                    fmt::format("`{}` names rank {}, but the job has {}", what,
                                entry.ranks.highest(), count_of(shape.num_npus(), "NPU")));
      if (entry.dimension >= shape.count())
        throw Error(code::kBadSystem,
                    fmt::format("`{}` names dimension {}, but the network has {}, numbered from 0",
                                what, entry.dimension, shape.count()));
    }
  }
}

Pace Imperfections::pace_of(Rank rank) const {
  const Slowed* entry = entry_for(slow_ranks, rank, 0);
  return {entry ? 1 + entry->percent / 100 : 1, jitter, mix(mix(0, seed), rank)};
}

double Imperfections::link_share(Rank rank, std::size_t dimension) const {
  const Slowed* entry = entry_for(slow_links, rank, dimension);
  return entry ? entry->percent / 100 : 1;
}

bool keeps_pace(const Graph& graph, const Node& node) {
  return node.type == NodeType::kCompute &&
         !(node.on_host && is_delay(node, Annotations::decode(graph.extras(node))));
}

void Imperfections::describe(Rank rank, std::vector<std::uint32_t>& signature) const {
  if (jitter > 0) signature.push_back(rank);
  for (const std::vector<Slowed>* entries : {&slow_ranks, &slow_links}) {
    for (const Slowed& entry : *entries) signature.push_back(entry.ranks.contains(rank) ? 1 : 0);
  }
}

std::pair<std::string, std::string> slow_part_setting(std::string_view flag,
                                                      const std::string& text) {
  const bool is_link = flag == "slow_link";
  const std::size_t colon = is_link ? text.find(':') : 0;
  const std::size_t equals = text.find('=', colon);
  if (equals == std::string::npos) {
    throw Error(code::kUsage,
                fmt::format("--{} takes {}, not `{}`", flag,
                            is_link ? "a dimension, ranks and a percentage such as 1:8-15=50%"
                                    : "ranks and a percentage such as 3,8-15=20%",
                            text));
  }
  std::string where = text.substr(0, equals);
  if (is_link) where[colon] = '.';
  return {fmt::format("system.{}s.{}", flag, where), text.substr(equals + 1)};
}

void bake_durations(Graph& graph, const Pace& pace) {
  for (Node& node : graph.nodes) {
    if (!keeps_pace(graph, node)) continue;
    const Nanoseconds own = pace.slowed(node.duration, node.id);
    // Mark the duration as given, since modelling it again would lose the slowdown.
    if (std::exchange(node.duration, own) != own && node.origin == DurationOrigin::kModelled)
      node.origin = DurationOrigin::kGiven;
  }
}

void bake_durations(TraceSet& set, const Imperfections& imperfections, const Limits& limits) {
  if (!imperfections.slows_compute()) return;
  SignatureTable table;
  std::vector<GraphIndex> graph_of;
  for (Rank rank = 0; rank < set.num_npus(); ++rank) {
    std::vector<std::uint32_t> signature = {set.graph_of[rank]};
    imperfections.describe(rank, signature);
    graph_of.push_back(table.number(signature));
  }
  const std::vector<Rank> firsts = renumber(graph_of);
  check_nodes_held(set, firsts, limits);
  std::vector<Graph> graphs(firsts.size());
  parallel_for(firsts.size(), [&](std::size_t i) {
    graphs[i] = set.graph(firsts[i]);
    bake_durations(graphs[i], imperfections.pace_of(firsts[i]));
  });
  set.graphs = std::move(graphs);
  set.graph_of = std::move(graph_of);
}

}  // namespace etforge
