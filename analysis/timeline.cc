#include "etforge/analysis/timeline.h"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/analysis/chrome_trace.h"
#include "etforge/base/diagnostic_text.h"

namespace etforge {
namespace {

using Slices = std::vector<ChromeTrace::Slice>;  // By node.

double microseconds(Nanoseconds time) { return static_cast<double>(time) / kMicrosecond; }

Slices add_rank(const Simulation& simulation, Rank rank, ChromeTrace& trace) {
  const ClassIndex rank_class = simulation.matching->folding().class_of[rank];
  const Graph& graph = simulation.set->graph(rank);
  const std::vector<NodeTimes>& times = simulation.times[rank_class];
  std::vector<NodeIndex> order(graph.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](NodeIndex index) { return std::pair(times[index].start, times[index].end); });
  trace.reserve_track(rank, "compute", 1);
  Slices slices(graph.size());
  AnnotationCache annotations(graph);
  for (const NodeIndex index : order) {
    const Node& node = graph.nodes[index];
    const Annotations& notes = annotations.of(node);
    std::string arguments = fmt::format("\"id\":{}", node.id);
    if (node.flops > 0) arguments += fmt::format(",\"flops\":{}", node.flops);
    if (node.bytes > 0) arguments += fmt::format(",\"bytes\":{}", node.bytes);
    if (!notes.shape.empty())
      arguments += fmt::format(R"(,"shape":"{}")", fmt::join(notes.shape, "x"));
    if (notes.pass != Pass::kNone) arguments += fmt::format(R"(,"pass":"{}")", name_of(notes.pass));
    if (!notes.axis.empty()) arguments += ",\"axis\":" + json_quote(notes.axis);
    if (node.is_message())
      arguments += fmt::format(",\"peer\":{}", graph.peers[node.link].of(rank));
    if (node.is_communication())
      arguments += fmt::format(
          ",\"waited_us\":{:.3f}",
          microseconds(simulation.transfer_start({rank_class, index}) - times[index].start));
    slices[index] =
        trace.add(rank, track_of(node, notes), graph.name(node), category_of(node, notes),
                  microseconds(times[index].start), microseconds(times[index].end), arguments);
  }
  return slices;
}

}  // namespace

std::string_view track_of(const Node& node, const Annotations& notes) {
  if (!notes.stream.empty()) return notes.stream;
  if (node.on_host) return "host";
  if (node.is_message()) return node.type == NodeType::kSend ? "sends" : "receives";
  if (node.is_memory()) return "remote memory";
  return node.is_communication() ? "collectives" : "compute";
}

std::string_view category_of(const Node& node, const Annotations& notes) {
  if (node.is_collective()) return name_of(node.kind);
  if (node.is_message()) return node.type == NodeType::kSend ? "send" : "recv";
  return name_of(notes.op);
}

std::string timeline_of(const Simulation& simulation, std::vector<Rank> ranks) {
  const Matching& matching = *simulation.matching;
  if (ranks.empty()) ranks = simulation.sample;
  const bool shows_classes = ranks.empty();
  if (shows_classes) ranks = matching.folding().first_rank;
  ChromeTrace trace;
  std::map<Rank, Slices> shown;
  for (const Rank rank : ranks) {
    if (shown.contains(rank)) continue;
    const std::span<const Rank> alike = matching.ranks(matching.folding().class_of[rank]);
    trace.name_rank(rank, shows_classes && alike.size() > 1 ? "ranks " + format_ranks(alike)
                                                            : fmt::format("rank {}", rank));
    shown[rank] = add_rank(simulation, rank, trace);
  }
  for (const auto& [rank, slices] : shown) {
    const ClassIndex rank_class = matching.folding().class_of[rank];
    const Graph& graph = matching.graph(rank_class);
    for (const Matching::Message& send : matching.sends(rank_class)) {
      const Matching::Endpoint recv = matching.partner_of(rank_class, send.node);
      const auto peer = static_cast<Rank>(graph.peers[graph.nodes[send.node].link].of(rank));
      const auto target = shown.find(shows_classes ? matching.first_rank(recv.rank_class) : peer);
      if (target != shown.end()) trace.add_arrow(slices[send.node], target->second[recv.node]);
    }
  }
  return std::move(trace).finish();
}

}  // namespace etforge
