#include "etforge/driver/what_if.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include "etforge/base/parallel.h"
#include "etforge/base/suggest.h"
#include "etforge/cost/cost_model.h"
#include "etforge/trace/node_roles.h"
#include "etforge/trace/recorded_names.h"

namespace etforge {
namespace {

// A kernel's own name may hold brackets, so it also matches as plain text. A name also matches as
// `explain` shows it.
bool matches_pattern(const std::string& pattern, std::string_view name) {
  const auto matches = [&](const std::string& text) {
    return pattern == text || fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
  };
  return matches(std::string(name)) || matches(without_indices(name));
}

// Finds the last pattern that matches a text, once for each text.
class PatternFinder {
 public:
  static constexpr int kNone = -1;

  explicit PatternFinder(std::span<const WhatIf::Scale> scales) : scales_(scales) {}

  int find(std::string_view text) {
    const auto [entry, is_new] = known_.try_emplace(text, kNone);
    for (int i = 0; is_new && i < std::ssize(scales_); ++i) {
      if (matches_pattern(scales_[i].pattern, text)) entry->second = i;
    }
    return entry->second;
  }

 private:
  std::span<const WhatIf::Scale> scales_;
  std::unordered_map<std::string_view, int> known_;
};

void edit_graph(const WhatIf& what_if, Graph& graph, bool is_for_good) {
  NodeRoles roles(graph);
  PatternFinder finder(what_if.scales);
  for (NodeIndex index = 0; index < graph.size(); ++index) {
    Node& node = graph.nodes[index];
    double share = roles.of(node) == NodeRoles::kHost ? what_if.host.value_or(1) : 1;
    if (!what_if.scales.empty()) {
      const std::string_view launcher = graph.name(graph.nodes[launcher_of(graph, index)]);
      const int last =
          std::max({finder.find(operator_name(graph.name(node))),
                    finder.find(operator_name(launcher)), finder.find(roles.class_of(node))});
      if (last != PatternFinder::kNone) share *= what_if.scales[last].share;
    }
    if (share == 1) continue;
    scale_node(graph, node, share);
    if (is_for_good && node.has_work() && node.origin == DurationOrigin::kModelled)
      node.origin = DurationOrigin::kGiven;
  }
}

// Names that hold the pattern's text come first, since a wildcard is easily forgotten.
std::string nearest_names(const std::string& pattern, const std::vector<std::string>& names,
                          const std::vector<std::string>& classes) {
  constexpr std::size_t kMostShown = 3;
  constexpr std::size_t kLongestShown = 60;
  std::vector<std::string> holders;
  for (const std::string& name : names) {
    if (holders.size() < kMostShown && matches_pattern("*" + pattern + "*", name))
      holders.push_back(name.size() > kLongestShown ? name.substr(0, kLongestShown) + "..." : name);
  }
  if (!holders.empty())
    return fmt::format("with `*` at both ends it would match `{}`", fmt::join(holders, "`, `"));
  std::string bare = pattern;
  std::erase(bare, '*');
  std::string hint = suggest(bare, classes);
  if (hint.empty()) hint = suggest(bare, names);
  return hint.empty() ? fmt::format("the classes here are {}, and `etforge explain` shows names",
                                    fmt::join(classes, ", "))
                      : hint;
}

}  // namespace

double parse_share(std::string_view flag, std::string_view text) {
  constexpr double kMostPercent = 1e6;
  const std::optional<double> percent = text == "0" ? 0 : parse_percent(text);
  if (percent >= 0 && percent <= kMostPercent) return percent.value_or(0) / 100;
  throw Error(code::kUsage, fmt::format("{} takes a share such as 50%, not `{}`", flag, text),
              "it is what is left of the time, so 0% takes all of it away and 200% doubles it");
}

WhatIf::Scale WhatIf::Scale::parse(const std::string& text) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string::npos || equals == 0)
    throw Error(code::kUsage, fmt::format("--scale takes PATTERN=SHARE, not `{}`", text),
                "as in --scale 'softmax*=50%'");
  return {text.substr(0, equals),
          parse_share("--scale", std::string_view(text).substr(equals + 1))};
}

std::string WhatIf::text() const {
  std::vector<std::string> flags;
  if (host) flags.push_back(fmt::format("--host {:g}%", 100 * *host));
  for (const Scale& scale : scales)
    flags.push_back(fmt::format("--scale {}={:g}%", scale.pattern, 100 * scale.share));
  return fmt::to_string(fmt::join(flags, " "));
}

void WhatIf::check_patterns(std::span<const TraceSet* const> sets) const {
  if (scales.empty()) return;
  std::map<std::string_view, bool> is_class;
  for (const TraceSet* set : sets) {
    for (const Graph& graph : set->graphs) {
      NodeRoles roles(graph);
      for (const Node& node : graph.nodes) {
        is_class.try_emplace(operator_name(graph.name(node)), false);
        is_class[roles.class_of(node)] = true;
      }
    }
  }
  std::vector<std::string> names;
  std::vector<std::string> classes;
  for (const auto& [text, is_a_class] : is_class) (is_a_class ? classes : names).emplace_back(text);
  for (const Scale& scale : scales) {
    const auto matches = [&](const std::string& text) {
      return matches_pattern(scale.pattern, text);
    };
    if (std::ranges::none_of(classes, matches) && std::ranges::none_of(names, matches))
      throw Error(code::kNoMatch,
                  fmt::format("no node has a name or a class like `{}`", scale.pattern),
                  nearest_names(scale.pattern, names, classes));
  }
}

void WhatIf::apply(TraceSet& set) const {
  if (is_empty()) return;
  if (must_match) check_patterns(std::array<const TraceSet*, 1>{&set});
  parallel_for(set.graphs.size(), [&](std::size_t i) { edit_graph(*this, set.graphs[i], false); });
}

void WhatIf::apply_for_good(TraceSet& set, const System& system) const {
  if (is_empty()) return;
  if (must_match) check_patterns(std::array<const TraceSet*, 1>{&set});
  model_durations(set, system);
  parallel_for(set.graphs.size(), [&](std::size_t i) { edit_graph(*this, set.graphs[i], true); });
}

void WhatIf::apply(System& system) const {
  if (!host) return;
  // They are set as keys, so that a folder stores them.
  const Stack::Host costs = system.stack.host;
  for (const auto& [key, time] : {std::pair("launch_time", costs.launch_time),
                                  {"expert_time", costs.expert_time},
                                  {"routing_time", costs.routing_time}})
    system.set(fmt::format("device.host.{}", key), fmt::format("{} ns", time * *host));
}

void scale_node(const Graph& graph, Node& node, double share) {
  const bool is_moved = is_transfer(node);
  if (!is_moved || has_own_time(node) || share == 0) {
    // Without a duration, a transfer would be modelled and a modelled kernel not launched.
    const bool keeps_some =
        is_moved || (node.origin == DurationOrigin::kModelled && node.duration > 0);
    node.duration = std::max<Nanoseconds>(to_duration(static_cast<double>(node.duration) * share),
                                          keeps_some ? 1 : 0);
    if (is_moved && node.origin == DurationOrigin::kModelled) node.origin = DurationOrigin::kGiven;
    return;
  }
  if (is_uneven(graph, node))
    throw Error(
        code::kUsage,
        fmt::format("\"{}\" has a size for each member, and cannot be scaled", graph.name(node)),
        "only 0% works for it; or change the links, as with --set system.network.1.bandwidth=...");
  constexpr double kLargestSize = 0x1p62;
  node.bytes = static_cast<Bytes>(
      std::min(std::round(static_cast<double>(node.bytes) * share), kLargestSize));
}

}  // namespace etforge
