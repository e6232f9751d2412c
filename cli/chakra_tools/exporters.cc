// Chakra's jsonizer and visualizer.
#include <fmt/format.h>

#include "etforge/api/commands/drawn_part.h"
#include "etforge/base/output/output_file.h"
#include "etforge/cli/chakra_tools/tool.h"
#include "etforge/trace/io/json_writer.h"
#include "etforge/trace/io/rank_files.h"

namespace etforge::cli {
namespace {

struct JsonizerRequest : FileRequest {
  Number max_nodes;
};

struct VisualizerRequest : JsonizerRequest {
  api::DrawnPart drawn;
};

Options options_of(JsonizerRequest& request) {
  return {
      {"input_filename", "ET", "The trace to read", &request.input_filename},
      {"output_filename", "FILE", "The file to write", &request.output_filename, Writes::kYes},
      {"max_nodes", "N", "Limit on the trace's nodes", Bounded{&request.max_nodes, 1, INT32_MAX}}};
}

Options options_of(VisualizerRequest& request) {
  return api::joined(
      {options_of(static_cast<JsonizerRequest&>(request)), options_of(request.drawn)});
}

Limits node_limit(Number max_nodes) {
  return {.max_nodes = max_nodes.value_or(Limits().max_nodes)};
}

void run_jsonizer(const JsonizerRequest& request, Session& session) {
  const auto [input, output] = request.file_names();
  const TraceMessages messages = read_trace_messages(input, node_limit(request.max_nodes));
  Diagnostics warnings;
  const std::string text = jsonize(messages, input, warnings);
  session.require(std::move(warnings));
  replace_file(output, text);
  session.note(fmt::format("Wrote {} to {}", count_of(messages.nodes.size(), "node"), output));
  session.answer("", Json::object({{"output", output}, {"nodes", messages.nodes.size()}}));
}

void run_visualizer(const VisualizerRequest& request, Session& session) {
  auto [input, output] = request.file_names();
  // A rank's number, as in "graph.0", is no suffix.
  if (Path(output).extension().string().find_first_not_of(".0123456789") == std::string::npos) {
    output += ".dot";
    session.files().note_output(output);
  }
  const std::string suffix = Path(output).extension().string();
  if (suffix != ".dot" && suffix != ".pdf" && suffix != ".svg" && suffix != ".graphml")
    throw Error(code::kUsage, "--output_filename must end in .dot, .pdf, .svg or .graphml");
  // Names and edges need neither the groups nor the other ranks.
  const TraceFile file = read_trace_file(input, {.limits = node_limit(request.max_nodes)});
  Drawing drawing =
      api::drawing_of(request.drawn, file.graph, single_rank_file(input).by_rank.begin()->first);
  drawing.names_only = true;

  const Session::Writing writing(session);
  std::string bytes;
  try {
    bytes = suffix == ".graphml"
                ? graphml_text(drawing)
                : lay_out(drawing, suffix.substr(1), layout_options(request.drawn, session));
  } catch (const Error& error) {
    // DOT is of use without positions too.
    const std::string_view cause = error.diagnostic().code;
    if (suffix != ".dot" || cause != code::kGraphvizFailed) throw;
    session.require({as_warning({cause, output + " has no layout: " + error.what()})});
    bytes = dot_text(drawing);
  }
  replace_file(output, bytes);
  report_drawing(drawing, output, session);
}

}  // namespace

int run_chakra_jsonizer(const std::vector<std::string>& words) {
  constexpr Command kCommand{
      "chakra_jsonizer", "--input_filename ET --output_filename JSON",
      "Write one trace file as JSON objects, one after another.",
      "`etforge export` writes one valid document, with all ranks. etforge reads both.",
      "  chakra_jsonizer --input_filename workload.0.et --output_filename workload.0.json"};
  return execute_tool(kCommand, run_jsonizer, words);
}

int run_et_visualizer(const std::vector<std::string>& words) {
  constexpr Command kCommand{
      "et_visualizer", "--input_filename ET --output_filename FILE", "Draw one trace file's graph.",
      "FILE ends in .pdf, .svg, .graphml or .dot, which is the default.\n"
      "Nodes show their names. `etforge export` adds kinds, sizes and durations.",
      "  et_visualizer --input_filename workload.0.et --output_filename graph.pdf"};
  return execute_tool(kCommand, run_visualizer, words);
}

}  // namespace etforge::cli
