#include "etforge/analysis/report/report.h"

#include <fmt/format.h>

#include "etforge/analysis/report/page.h"
#include "etforge/base/output/output_file.h"
#include "etforge/cli/simulation_flags.h"

namespace etforge::cli {
namespace {

bool run_report(const Arguments& arguments, Console& console) {
  const std::optional<std::string> file = arguments.text("output");
  if (!file) throw Error(code::kUsage, "no output file was given", "name one with -o page.html");
  check_page_name(*file);
  const SimulationOptions options = simulation_options(arguments);
  const std::uint64_t max_slices = arguments.number("max_slices", 1).value_or(kDefaultMaxSlices);
  const SimulatedInput run = simulate_input(arguments, options, console);
  const bool is_fine = console.report(run.simulation.findings);

  const std::string& name = arguments.positional()[0];
  const std::string page = page_of("report", name,
                                   report_data(run.simulation, {.name = name,
                                                                .settings = run.loading.settings,
                                                                .num_npus = run.num_npus,
                                                                .system = run.platform.system,
                                                                .engine = options.engine,
                                                                .findings = console.findings(),
                                                                .ranks = run.timeline_ranks,
                                                                .max_slices = max_slices}));
  replace_file(*file, page);
  console.result(
      fmt::format("Wrote {} to {}\n",
                  has_errors(run.simulation.findings) ? "the findings" : "the report", *file),
      Json::object({{"output", *file}, {"bytes", page.size()}, {"ok", is_fine}}));
  return is_fine;
}

}  // namespace

Command report_command() {
  return {"etforge report",
          "INPUT -o FILE.html",
          "Write one page with the timeline, memory, traffic and findings.",
          kInputHelp,
          "  etforge report llama-3.1-70b --num_npus 256 --set tp=8 --set pp=4 -o llama.html\n"
          "  etforge report traces/ --timeline_ranks 0,4 -o run.html",
          with_simulation_flags(
              {{"output", "FILE.html", "The page to write", 'o', FlagUse::kOutput},
               {"timeline_ranks", "0,8-11",
                "The ranks to show, or all (default: one of each class, up to 32)"},
               {"max_slices", "N",
                "Merge the timeline's nodes into at most N slices (default: 250000)"}}),
          run_report};
}

}  // namespace etforge::cli
