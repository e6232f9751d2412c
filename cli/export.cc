#include "etforge/analysis/export.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/base/output/output_file.h"
#include "etforge/cli/drawing_flags.h"
#include "etforge/cli/shared_flags.h"
#include "etforge/cost/cost_model.h"

namespace etforge::cli {
namespace {

std::string suffix_of(const std::string& output) {
  const std::vector<std::string> known = {".json", ".et", ".dot", ".graphml", ".svg", ".pdf"};
  std::string suffix = Path(output).extension().string();
  if (std::ranges::count(known, suffix) > 0) return suffix;
  throw Error(code::kUsage,
              output.empty() ? "no output file was given"
                             : fmt::format("the suffix of `{}` names no format", output),
              "name a file with -o that ends in " + join_words(known, "or"));
}

void export_drawing(const Arguments& arguments, const Drawing& drawing, const std::string& output,
                    Console& console) {
  const std::string suffix = suffix_of(output);
  if (suffix == ".dot") {
    replace_file(output, dot_text(drawing));
  } else if (suffix == ".graphml") {
    replace_file(output, graphml_text(drawing));
  } else {
    replace_file(output, lay_out(drawing, suffix.substr(1), layout_options(arguments, console)));
  }
  report_drawing(drawing, output, console);
}

bool run_export(const Arguments& arguments, Console& console) {
  const std::string output = arguments.text("output").value_or("");
  const std::string suffix = suffix_of(output);
  const bool is_trace = suffix == ".json" || suffix == ".et";
  if (is_trace && selects_part(arguments)) {
    throw Error(code::kUsage, fmt::format("{} holds whole ranks, so no part can be chosen", suffix),
                "--nodes, --match and --around are for drawings");
  }
  const std::optional<Rank> wanted = arguments.number("rank", 0, INT32_MAX);
  const InputOptions options = input_options(arguments, console);
  Input input = load_input(arguments, options, console);
  if (!input.stored_messages) model_durations(input.set, input.device());
  std::vector<Rank> ranks = ranks_present(input.set, wanted);
  if (suffix != ".json" && ranks.size() > 1) {
    console.note(fmt::format("Of {}, this is the first; --rank chooses another",
                             count_of(ranks.size(), "rank")));
    ranks.resize(1);
  }

  const InterruptScope interrupts;
  if (!is_trace) {
    export_drawing(arguments, drawing_of(arguments, input.set.graph(ranks[0]), ranks[0]), output,
                   console);
    return true;
  }
  Diagnostics warnings;
  const std::string bytes = suffix == ".et" ? export_trace(input, ranks[0], warnings)
                                            : export_json(input, ranks, options.limits, warnings,
                                                          console.progress("Writing"));
  if (!console.report(std::move(warnings))) return false;
  replace_file(output, bytes);
  Total nodes = 0;
  for (const Rank rank : ranks) nodes += input.set.graph(rank).size();
  console.note(fmt::format("Wrote {} of rank{} {} to {}", count_of(nodes, "node"),
                           ranks.size() == 1 ? "" : "s", format_ranks(ranks), output));
  console.result(
      "", Json::object({{"output", output}, {"ranks", Json::array(ranks)}, {"nodes", nodes}}));
  return true;
}

}  // namespace

Command export_command() {
  return {"etforge export",
          "INPUT -o FILE",
          "Write an input as JSON, or draw one rank's graph.",
          kInputHelp,
          "  etforge export traces/ -o traces.json\n"
          "  etforge export gpt3_1f1b --rank 8 --nodes 0-60 -o start.svg\n"
          "  etforge export traces/ --match nccl --around 2 -o calls.graphml",
          with_input_flags(with_drawing_flags(
              {{"output", "FILE", "Ends in .json, .et, .dot, .graphml, .svg or .pdf", 'o',
                FlagUse::kOutput},
               {"rank", "N", "Only this rank (default: all for JSON, else the first)"}})),
          run_export};
}

}  // namespace etforge::cli
