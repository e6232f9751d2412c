#include "etforge/analysis/report/report.h"

#include <fmt/format.h>

#include "etforge/analysis/report/page.h"
#include "etforge/api/commands/simulated_input.h"
#include "etforge/base/output/output_file.h"

namespace etforge::api {
namespace {

void run_report(const ReportRequest& request, Session& session) {
  const Text& file = request.output;
  if (!file) throw Error(code::kUsage, "no output file was given", "name one with -o page.html");
  check_page_name(*file);
  const SimulationOptions options = simulation_options(request.timing);
  const std::uint64_t max_slices = request.max_slices.value_or(kDefaultMaxSlices);
  const SimulatedInput run =
      simulate_input(request.inputs, request.job, request.timeline_ranks, options, session);
  session.report(run.simulation.findings);

  const std::string& name = request.inputs[0].name;
  const std::string page =
      page_of("report", name,
              report_data(run.simulation, {.name = name,
                                           .settings = run.loading.settings,
                                           .num_npus = run.num_npus,
                                           .system = run.platform.system,
                                           .engine = options.engine,
                                           .findings = session.findings(),
                                           .ranks = run.timeline_ranks,
                                           .max_slices = max_slices,
                                           .finished = [&](const Breakdown& breakdown) {
                                             return run.finished(breakdown);
                                           }}));
  replace_file(*file, page);
  session.answer(
      fmt::format("Wrote {} to {}\n",
                  has_errors(run.simulation.findings) ? "the findings" : "the report", *file),
      Json::object({{"output", *file}, {"bytes", page.size()}, {"ok", session.ok()}}));
}

}  // namespace

Options options_of(ReportRequest& request) {
  return joined(
      {{{"output", "FILE.html", "The page to write", &request.output, Writes::kYes, 'o'},
        {"timeline_ranks", "0,8-11",
         "The ranks to show, or all (default: one of each class, up to 32)",
         &request.timeline_ranks},
        {"max_slices", "N", "Merge the timeline's nodes into at most N slices (default: 250000)",
         Bounded{&request.max_slices, 1}}},
       options_of(request.timing),
       what_if_options(request.job),
       options_of(request.job)});
}

Result report(const ReportRequest& request, const Context& context) {
  return Session::run(request, context, run_report);
}

}  // namespace etforge::api
