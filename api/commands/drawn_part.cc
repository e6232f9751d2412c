#include "etforge/api/commands/drawn_part.h"

#include <fmt/format.h>

#include "etforge/base/thousands.h"

namespace etforge::api {
namespace {

constexpr auto kSecond = static_cast<Nanoseconds>(kNanosecondsPerSecond);

// From "3,10-20,90-".
void add_id_runs(const std::string& list, Selection& selection) {
  refuse_thousands_commas(list);
  for (std::size_t at = 0; at <= list.size();) {
    const std::string_view run = std::string_view(list).substr(at, list.find(',', at) - at);
    at += run.size() + 1;
    const std::size_t dash = run.find('-');
    const std::optional<NodeId> first = parse_unsigned(run.substr(0, dash));
    const std::optional<NodeId> last =
        run.ends_with('-') ? ~NodeId{0} : parse_unsigned(run.substr(dash + 1));  // npos + 1 is 0.
    if (!first || !last || *last < *first) {
      throw Error(
          code::kUsage,
          fmt::format("--nodes takes ids and runs of ids, such as 3,10-20, not `{}`", list));
    }
    selection.ids.emplace_back(*first, *last);
  }
}

}  // namespace

Options options_of(DrawnPart& drawn) {
  return {{"nodes", "3,10-20", "Draw only the nodes with these ids", &drawn.nodes},
          {"match", "TEXT", "Draw only the nodes whose name contains TEXT", &drawn.match},
          {"around", "N", "Also draw what lies within N edges of those", Bounded{&drawn.around}},
          {"max_drawn", "N", "Above so many nodes and edges, use a quick layout",
           Bounded{&drawn.max_drawn, 1}},
          {"timeout", "SECONDS", "Stop Graphviz after this long (default 60)",
           Bounded{&drawn.timeout, 1, kLongestDuration / kSecond}}};
}

Drawing drawing_of(const DrawnPart& drawn, const Graph& graph, Rank rank) {
  Selection selection{.name_part = drawn.match.value_or(""), .around = drawn.around.value_or(0)};
  for (const std::string& list : drawn.nodes) add_id_runs(list, selection);
  Drawing drawing{graph, rank, select_part(graph, selection)};
  if (drawing.part.nodes.empty() && graph.size() > 0) {
    throw Error(
        code::kBadSelection,
        fmt::format("none of the {} of rank {} is chosen", count_of(graph.size(), "node"), rank),
        fmt::format("they run from {} to {}", describe_node(graph, 0),
                    describe_node(graph, graph.size() - 1)));
  }
  return drawing;
}

LayoutOptions layout_options(const DrawnPart& drawn, const Session& session) {
  LayoutOptions options{.progress = session.progress("Drawing")};
  options.max_drawn = drawn.max_drawn.value_or(options.max_drawn);
  if (drawn.timeout) options.timeout = static_cast<Nanoseconds>(*drawn.timeout) * kSecond;
  return options;
}

void report_drawing(const Drawing& drawing, const std::string& output, Session& session) {
  const GraphPart& part = drawing.part;
  const std::size_t edges = part.edges.size() + part.dangling.size();
  session.note(fmt::format("Wrote {} and {} of rank {} to {}", count_of(part.nodes.size(), "node"),
                           count_of(edges, "edge"), drawing.rank, output));
  if (part.nodes.size() < drawing.graph.size()) {
    session.note(fmt::format("Not shown: {}, with {} to or from this part",
                             count_of(drawing.graph.size() - part.nodes.size(), "node"),
                             count_of(part.cut_edges, "edge")));
  }
  session.answer("", Json::object({{"output", output},
                                   {"ranks", Json::array(std::vector{drawing.rank})},
                                   {"nodes", part.nodes.size()},
                                   {"edges", edges}}));
}

}  // namespace etforge::api
