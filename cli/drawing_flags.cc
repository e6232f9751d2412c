#include "etforge/cli/drawing_flags.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/thousands.h"

namespace etforge::cli {
namespace {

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

Flags with_drawing_flags(Flags own) {
  own.insert(own.end(), {{"nodes", "3,10-20", "Draw only the nodes with these ids"},
                         {"match", "TEXT", "Draw only the nodes whose name contains TEXT"},
                         {"around", "N", "Also draw what lies within N edges of those"},
                         {"max_drawn", "N", "Above so many nodes and edges, use a quick layout"},
                         {"timeout", "SECONDS", "Stop Graphviz after this long (default 60)"}});
  return own;
}

bool selects_part(const Arguments& arguments) {
  return arguments.has("nodes") || arguments.has("match") || arguments.has("around");
}

Drawing drawing_of(const Arguments& arguments, const Graph& graph, Rank rank) {
  Selection selection{.name_part = arguments.text("match").value_or(""),
                      .around = arguments.number("around", 0).value_or(0)};
  for (const std::string& list : arguments.all("nodes")) add_id_runs(list, selection);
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

LayoutOptions layout_options(const Arguments& arguments, Console& console) {
  constexpr auto kSecond = static_cast<Nanoseconds>(kNanosecondsPerSecond);
  LayoutOptions options{.progress = console.progress("Drawing")};
  options.max_drawn = arguments.number("max_drawn", 1).value_or(options.max_drawn);
  if (const auto seconds = arguments.number("timeout", 1, kLongestDuration / kSecond))
    options.timeout = static_cast<Nanoseconds>(*seconds) * kSecond;
  return options;
}

void report_drawing(const Drawing& drawing, const std::string& output, Console& console) {
  const GraphPart& part = drawing.part;
  const std::size_t edges = part.edges.size() + part.dangling.size();
  console.note(fmt::format("Wrote {} and {} of rank {} to {}", count_of(part.nodes.size(), "node"),
                           count_of(edges, "edge"), drawing.rank, output));
  if (part.nodes.size() < drawing.graph.size()) {
    console.note(fmt::format("Not shown: {}, with {} to or from this part",
                             count_of(drawing.graph.size() - part.nodes.size(), "node"),
                             count_of(part.cut_edges, "edge")));
  }
  console.result("", Json::object({{"output", output},
                                   {"ranks", Json::array(std::vector{drawing.rank})},
                                   {"nodes", part.nodes.size()},
                                   {"edges", edges}}));
}

}  // namespace etforge::cli
