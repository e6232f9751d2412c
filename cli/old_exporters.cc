// Chakra's jsonizer and visualizer.
#include <fmt/format.h>

#include "etforge/base/output/output_file.h"
#include "etforge/cli/drawing_flags.h"
#include "etforge/trace/io/json_writer.h"
#include "etforge/trace/io/rank_files.h"

namespace etforge::cli {
namespace {

Limits node_limit(const Arguments& arguments) {
  Limits limits;
  limits.max_nodes = arguments.number("max_nodes", 1, INT32_MAX).value_or(limits.max_nodes);
  return limits;
}

bool run_jsonizer(const Arguments& arguments, Console& console) {
  const auto [input, output] = arguments.old_file_names();
  const TraceMessages messages = read_trace_messages(input, node_limit(arguments));
  Diagnostics warnings;
  const std::string text = jsonize(messages, input, warnings);
  if (!console.report(std::move(warnings))) return false;
  replace_file(output, text);
  console.note(fmt::format("Wrote {} to {}", count_of(messages.nodes.size(), "node"), output));
  console.result("", Json::object({{"output", output}, {"nodes", messages.nodes.size()}}));
  return true;
}

bool run_visualizer(const Arguments& arguments, Console& console) {
  auto [input, output] = arguments.old_file_names();
  // A rank's number, as in "graph.0", is no suffix.
  if (Path(output).extension().string().find_first_not_of(".0123456789") == std::string::npos) {
    output += ".dot";
    arguments.files()->note_output(output);
  }
  const std::string suffix = Path(output).extension().string();
  if (suffix != ".dot" && suffix != ".pdf" && suffix != ".svg" && suffix != ".graphml")
    throw Error(code::kUsage, "--output_filename must end in .dot, .pdf, .svg or .graphml");
  // Names and edges need neither the groups nor the other ranks.
  const TraceFile file = read_trace_file(input, {.limits = node_limit(arguments)});
  Drawing drawing =
      drawing_of(arguments, file.graph, single_rank_file(input).by_rank.begin()->first);
  drawing.names_only = true;

  const InterruptScope interrupts;
  std::string bytes;
  try {
    bytes = suffix == ".graphml"
                ? graphml_text(drawing)
                : lay_out(drawing, suffix.substr(1), layout_options(arguments, console));
  } catch (const Error& error) {
    // DOT is of use without positions too.
    const std::string_view cause = error.diagnostic().code;
    if (suffix != ".dot" || cause != code::kGraphvizFailed) throw;
    if (!console.report({as_warning({cause, output + " has no layout: " + error.what()})}))
      return false;
    bytes = dot_text(drawing);
  }
  replace_file(output, bytes);
  report_drawing(drawing, output, console);
  return true;
}

}  // namespace

Command old_jsonizer_command() {
  return {"chakra_jsonizer",
          "--input_filename ET --output_filename JSON",
          "Write one trace file as JSON objects, one after another.",
          "`etforge export` writes one valid document, with all ranks. etforge reads both.",
          "  chakra_jsonizer --input_filename workload.0.et --output_filename workload.0.json",
          {{"input_filename", "ET", "The trace to read"},
           {"output_filename", "JSON", "The file to write", 0, FlagUse::kOutput},
           {"max_nodes", "N", "Limit on the trace's nodes"}},
          run_jsonizer};
}

Command old_visualizer_command() {
  return {"et_visualizer",
          "--input_filename ET --output_filename FILE",
          "Draw one trace file's graph.",
          "Nodes show their names. `etforge export` adds kinds, sizes and durations.",
          "  et_visualizer --input_filename workload.0.et --output_filename graph.pdf",
          with_drawing_flags(
              {{"input_filename", "ET", "The trace to read"},
               {"output_filename", "FILE",
                "Ends in .pdf, .svg, .graphml or .dot, which is the default", 0, FlagUse::kOutput},
               {"max_nodes", "N", "Limit on the trace's nodes"}}),
          run_visualizer};
}

}  // namespace etforge::cli
