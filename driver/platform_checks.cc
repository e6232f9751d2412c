#include "etforge/driver/platform_checks.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/system/recorded_device.h"
#include "etforge/trace/duration.h"
#include "etforge/trace/node_sources.h"

namespace etforge {
namespace {

bool is_unknown_to_astra(const std::string& key) {
  constexpr std::array<std::string_view, 5> kEndings = {".ramp", ".reduction_efficiency",
                                                        ".wraps_around", ".communication_share",
                                                        ".communication_launch_time"};
  return key.find(".host.") != std::string::npos ||
         std::ranges::any_of(kEndings,
                             [&](std::string_view ending) { return key.ends_with(ending); });
}

// Returns the length of the run of ranks that one set of the axis's interleaved groups covers.
Rank span_of(const Axis& axis) {
  return axis.digits().empty() ? 1 : axis.digits().back().stride * axis.digits().back().size;
}

// Whether the groups of these ranks would each fit an innermost block, but some lie across two.
bool is_split(const Group& group, const std::vector<Rank>& ranks, const System& system) {
  const Shape shape = system.shape();
  const Rank block = shape.sizes[0];
  return group.is_axis() && system.network[0].topology != Topology::kRing &&
         span_of(group.axis()) <= block && !group.axis().partitions(block) &&
         std::ranges::any_of(ranks, [&](Rank rank) { return shape.outermost_of(group, rank) > 0; });
}

Diagnostic split_warning(const TraceSet& set, Rank rank, NodeIndex index, const System& system) {
  const Graph& graph = set.graph(rank);
  const Node& node = graph.nodes[index];
  const Axis& axis = graph.groups[node.link].axis();
  const std::string_view name = Annotations::decode(graph.extras(node)).axis;
  const Shape shape = system.shape();
  const Rank block = largest_divisor(shape.num_npus(), shape.sizes[0], span_of(axis));
  const Diagnostic warning = as_warning(
      {code::kSplitGroups,
       fmt::format("some groups of {} span {} and so lie across two blocks of {}, "
                   "where the slower links set their pace",
                   name.empty() ? describe_node(graph, index) : fmt::format("`{}`", name),
                   count_of(span_of(axis), "NPU"), shape.sizes[0]),
       block == 0 || axis.origin() != 0
           ? ""
           : fmt::format("--dims {}x{} keeps each group within a block", block,
                         shape.num_npus() / block)});
  return name.empty() ? about_node(set, rank, index, warning) : warning;
}

Diagnostics find_split_groups(const TraceSet& set, const System& system) {
  Diagnostics warnings;
  std::set<Axis> reported;
  for (const std::vector<Rank>& ranks : set.ranks_by_graph()) {
    const Graph& graph = set.graph(ranks[0]);
    for (std::uint32_t link = 0; link < graph.groups.size(); ++link) {
      const Group& group = graph.groups[link];
      if (!is_split(group, ranks, system) || !reported.insert(group.axis()).second) continue;
      const auto call = std::ranges::find_if(graph.nodes, [&](const Node& node) {
        return node.is_collective() && node.link == link && !has_own_time(node);
      });
      if (call != graph.nodes.end())
        warnings.push_back(split_warning(
            set, ranks[0], static_cast<NodeIndex>(call - graph.nodes.begin()), system));
    }
  }
  return warnings;
}

Diagnostics check_remote_memory(const TraceSet& set, const Platform& platform) {
  if (platform.astra.remote_memory || std::ranges::none_of(set.graphs, uses_remote_memory))
    return {};
  return {as_warning(
      {code::kAssumed,
       fmt::format("ASTRA-sim's files give no remote memory, so each NPU loads and stores at {}",
                   platform.system.get("remote_memory.bandwidth")),
       "describe it in remote_memory.json, or with --set system.remote_memory.bandwidth=..."})};
}

// A fabric keeps only the efficiency, the ramp and the latency of the outer dimensions, and their
// bandwidth if it has none of its own.
Diagnostics find_keys_that_fabric_replaces(const Platform& platform) {
  static constexpr auto kCounterparts =
      std::to_array<std::pair<std::string_view, std::string_view>>(
          {{"bandwidth", "bandwidth"},
           {"oversubscription", "oversubscription"},
           {"total_bandwidth", "site_bandwidth"},
           {"topology", "builder"},
           {"shares_nic", "planes"}});
  const FabricSpec& spec = *platform.system.fabric;
  const bool has_bandwidth = spec.bandwidth > 0 || spec.builder == FabricBuilder::kTopologyFile;
  Diagnostics warnings;
  for (const std::string& key : platform.given_keys) {
    if (!key.starts_with("system.network.") || key.starts_with("system.network.0.")) continue;
    const std::string last = key.substr(key.rfind('.') + 1);
    const auto* const replaced =
        std::ranges::find(kCounterparts, last, [](const auto& each) { return each.first; });
    if (replaced == kCounterparts.end() || (last == "bandwidth" && !has_bandwidth)) continue;
    warnings.push_back(
        as_warning({code::kIgnoredSetting,
                    fmt::format("`{}` changes nothing, since the fabric {} describes those links",
                                key, spec.name),
                    spec.builder == FabricBuilder::kTopologyFile
                        ? "edit its file"
                        : fmt::format("set system.fabric.{}", replaced->second)}));
  }
  return warnings;
}

Diagnostics find_ignored_fabric(const Platform& platform, TimedBy timed_by) {
  const System& system = platform.system;
  if (!system.fabric) return {};
  if (timed_by == TimedBy::kBuiltin) return find_keys_that_fabric_replaces(platform);
  if (platform.wants_ns3_files) {
    const FabricSpec& spec = *system.fabric;
    if (spec.routing == Routing::kEcmp && spec.flows == 1) return {};
    return {as_warning(
        {code::kIgnoredSetting,
         fmt::format("ns-3 hashes each message onto one shortest path, so it has the links of {} "
                     "but not its routing",
                     spec.name),
         "--set system.fabric.routing=ecmp --set system.fabric.flows=1 is nearest to it"})};
  }
  return {as_warning({code::kIgnoredSetting,
                      fmt::format("ASTRA-sim's analytical back ends have no fabrics, so they take "
                                  "the system's dimensions and not {}",
                                  system.fabric->name),
                      "`etforge simulate` with its builtin engine models it"})};
}

Diagnostics find_ignored_settings(const Platform& platform, TimedBy timed_by) {
  const bool is_builtin = timed_by == TimedBy::kBuiltin;
  std::set<std::string> ignored;
  for (const std::string& key : platform.given_keys) {
    if (is_builtin ? key.starts_with("astra.") : is_unknown_to_astra(key)) ignored.insert(key);
  }
  if (ignored.empty()) return {};
  return {as_warning(
      {code::kIgnoredSetting,
       fmt::format("{} nothing like `{}`, so setting {} changes no time there",
                   is_builtin ? "the builtin engine has" : "ASTRA-sim has",
                   fmt::join(ignored, "` or `"), ignored.size() == 1 ? "it" : "them"),
       is_builtin ? "`astra.` keys are for generate, and for --engine astra-model or astra-sim"
                  : "only `etforge simulate` with its builtin engine models that"})};
}

Diagnostics note_other_topologies(const Platform& platform) {
  Diagnostics warnings;
  for (const auto& [dimension, name] : platform.astra.other_topologies)
    warnings.push_back(as_warning(
        {code::kAstraUnknown,
         fmt::format("the builtin engine takes the topology `{}` of dimension {} for a switch",
                     name, dimension),
         "only your own ASTRA-sim can time it, as with --engine astra-sim"}));
  return warnings;
}

std::set<std::string_view> modelled_classes(const TraceSet& set) {
  std::set<std::string_view> classes;
  for (const Graph& graph : set.graphs) {
    AnnotationCache annotations(graph);
    for (const Node& node : graph.nodes) {
      if (node.origin != DurationOrigin::kModelled || !node.has_work()) continue;
      const OperatorClass op = annotations.of(node).op;
      classes.insert(name_of(op));
      // These compute at the rate of a product.
      if (node.flops > 0 && (op == OperatorClass::kOther || op == OperatorClass::kScan))
        classes.insert(name_of(OperatorClass::kMatmul));
    }
  }
  return classes;
}

}  // namespace

Diagnostics check_use_of_platform(const TraceSet& set, const Platform& platform, TimedBy timed_by) {
  Diagnostics warnings = find_ignored_settings(platform, timed_by);
  append(warnings, find_ignored_fabric(platform, timed_by));
  if (timed_by == TimedBy::kBuiltin) append(warnings, note_other_topologies(platform));
  append(warnings, check_stand_in_device(platform.system));
  append(warnings, find_split_groups(set, platform.system));
  append(warnings, check_remote_memory(set, platform));
  return warnings;
}

void check_efficiency_keys(const TraceSet& set, const Platform& platform) {
  constexpr std::string_view kSection = ".efficiency.";
  std::set<std::string_view> classes;
  for (const std::string& key : platform.given_keys) {
    const std::size_t section = key.find(kSection);
    if (section == std::string::npos) continue;
    const std::string wanted = key.substr(section + kSection.size());
    if (classes.empty()) classes = modelled_classes(set);
    // Where nothing is modelled, the warning about kept durations says so.
    if (classes.empty() || classes.contains(wanted) ||
        !find_by_name<OperatorClass>(wanted, kOperatorClasses))
      continue;
    throw Error(code::kNoMatch,
                fmt::format("`{}` changes nothing, since no modelled kernel is of the class {}",
                            key, wanted),
                fmt::format("the classes here are {}", fmt::join(classes, ", ")));
  }
}

}  // namespace etforge
