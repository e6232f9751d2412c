#include "etforge/analysis/export.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/analysis/lift/lifting.h"
#include "etforge/analysis/result_tables.h"
#include "etforge/api/commands/drawn_part.h"
#include "etforge/api/commands/fabric_view.h"
#include "etforge/api/loading.h"
#include "etforge/base/diagnostic_text.h"
#include "etforge/base/output/output_file.h"
#include "etforge/cost/cost_model.h"
#include "etforge/driver/simulate.h"
#include "etforge/system/system_file.h"

namespace etforge::api {
namespace {

std::string suffix_of(const std::string& output) {
  const std::vector<std::string> known = {".json", ".et",      ".csv", ".workload",
                                          ".dot",  ".graphml", ".svg", ".pdf"};
  std::string suffix = Path(output).extension().string();
  if (std::ranges::count(known, suffix) > 0) return suffix;
  throw Error(code::kUsage,
              output.empty() ? "no output file was given"
                             : fmt::format("the suffix of `{}` names no format", output),
              "name a file with -o that ends in " + join_words(known, "or"));
}

void export_drawing(const DrawnPart& drawn, const Drawing& drawing, const std::string& output,
                    Session& session) {
  const std::string suffix = suffix_of(output);
  if (suffix == ".dot") {
    replace_file(output, dot_text(drawing));
  } else if (suffix == ".graphml") {
    replace_file(output, graphml_text(drawing));
  } else {
    replace_file(output, lay_out(drawing, suffix.substr(1), layout_options(drawn, session)));
  }
  report_drawing(drawing, output, session);
}

// The flags that make the network differ from that of a bundled system.
Texts flags_of_network(const Job& job, const InputOptions& options) {
  const auto is_of_network = [](const auto& setting) {
    return setting.first.starts_with("system.network") ||
           setting.first.starts_with("system.fabric.");
  };
  Texts flags;
  if (job.system && !find_bundled_system(*job.system)) flags.emplace_back("--system");
  if (job.dims) flags.emplace_back("--dims");
  if (job.num_dims) flags.emplace_back("--num_dims");
  if (job.fabric) flags.emplace_back("--fabric");
  if (std::ranges::any_of(options.settings, is_of_network)) flags.emplace_back("--set");
  return flags;
}

void export_workload(const ExportRequest& request, const std::string& output, Session& session) {
  if (request.rank)
    throw Error(code::kUsage, "a workload holds all ranks, so --rank has no meaning");
  const InputOptions options = input_options(request.job, session);
  Input input = load_input(request.inputs, options, session);
  const Platform platform = input.platform();
  Simulation run = etforge::simulate(std::move(input.set), platform,
                                     {.what_if = {.host = 0}, .folding = options.folding()});
  session.require(std::move(run.findings));
  LiftedWorkload lifted = lift_run(run, request.inputs[0].name, platform.system.name);
  if (const Texts flags = flags_of_network(request.job, options); !flags.empty())
    lifted.notes.push_back(fmt::format(
        "A workload does not hold its network, so give it the same {}.", join_words(flags, "and")));
  const Session::Writing writing(session);
  replace_file(output, lifted.text);
  const auto lines = std::ranges::count(lifted.text, '\n');
  session.note(fmt::format(
      "Wrote {}{} to {}", count_of(lines, "line"),
      lifted.layers > 0 ? fmt::format(", with layers = {},", lifted.layers) : "", output));
  for (const std::string& note : lifted.notes) session.note(note);
  Json json =
      Json::object({{"output", output}, {"lines", lines}, {"notes", Json::array(lifted.notes)}});
  if (lifted.layers > 0) json.add("layers", lifted.layers);
  session.answer("", std::move(json));
}

void run_export(const ExportRequest& request, Session& session) {
  const std::string output = request.output.value_or("");
  const std::string suffix = suffix_of(output);
  if (request.inputs.empty()) {
    export_fabric(request, output, session);
    return;
  }
  const bool is_trace =
      suffix == ".json" || suffix == ".et" || suffix == ".csv" || suffix == ".workload";
  const DrawnPart& drawn = request.drawn;
  if (is_trace && (!drawn.nodes.empty() || drawn.match || drawn.around)) {
    throw Error(code::kUsage, fmt::format("{} holds whole ranks, so no part can be chosen", suffix),
                "--nodes, --match and --around are for drawings");
  }
  if (suffix == ".workload") {
    export_workload(request, output, session);
    return;
  }
  const std::optional<Rank> wanted = request.rank;
  const InputOptions options = input_options(request.job, session);
  Input input = load_input(request.inputs, options, session);
  if (!input.stored_messages) model_durations(input.set, input.without_network());
  std::vector<Rank> ranks = ranks_present(input.set, wanted);
  if (suffix != ".json" && suffix != ".csv" && ranks.size() > 1) {
    session.note(fmt::format("Of {}, this is the first; --rank chooses another",
                             count_of(ranks.size(), "rank")));
    ranks.resize(1);
  }

  const Session::Writing writing(session);
  if (!is_trace) {
    export_drawing(drawn, drawing_of(drawn, input.set.graph(ranks[0]), ranks[0]), output, session);
    return;
  }
  Diagnostics warnings;
  std::string bytes;
  if (suffix == ".csv") {
    bytes = nodes_csv(input.set, ranks, options.limits);
  } else if (suffix == ".et") {
    bytes = export_trace(input, ranks[0], warnings);
  } else {
    bytes = export_json(input, ranks, options.limits, warnings, session.progress("Writing"));
  }
  session.require(std::move(warnings));
  replace_file(output, bytes);
  Total nodes = 0;
  for (const Rank rank : ranks) nodes += input.set.graph(rank).size();
  session.note(fmt::format("Wrote {} of rank{} {} to {}", count_of(nodes, "node"),
                           ranks.size() == 1 ? "" : "s", format_ranks(ranks), output));
  session.answer(
      "", Json::object({{"output", output}, {"ranks", Json::array(ranks)}, {"nodes", nodes}}));
}

}  // namespace

Options options_of(ExportRequest& request) {
  return joined(
      {{{"output", "FILE", "Ends in .json, .et, .csv, .workload, .dot, .graphml, .svg or .pdf",
         &request.output, Writes::kYes, 'o'},
        {"rank", "N", "Only this rank (default: all for JSON and CSV, else the first)",
         Bounded{&request.rank, 0, INT32_MAX}}},
       options_of(request.drawn),
       options_of(request.job)});
}

Result export_input(const ExportRequest& request, const Context& context) {
  return Session::run(request, context, run_export);
}

}  // namespace etforge::api
