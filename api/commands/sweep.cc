#include <algorithm>

#include <fmt/format.h>

#include "etforge/api/commands/server_sweep.h"
#include "etforge/api/commands/simulated_input.h"
#include "etforge/api/commands/sweep_page.h"
#include "etforge/api/shard_option.h"
#include "etforge/api/text/sweep_text.h"
#include "etforge/base/diagnostic_text.h"
#include "etforge/base/output/output_file.h"

namespace etforge::api {
namespace {

SweepOptions sweep_options(const SweepRequest& request, Session& session) {
  SweepOptions options{.input = input_options(request.job, session),
                       .simulation = simulation_options(request.timing),
                       .best = request.all ? 0 : request.top.value_or(kUsualBest),
                       .limit = request.limit.value_or(UINT64_MAX),
                       .shard = shard_of(request.shard),
                       .progress = session.progress("Sweeping")};
  options.input.progress = {};
  attach_source(request.inputs[0], options.input);
  // It shows no progress of its own, but stops ASTRA-sim if the call is cancelled.
  options.simulation.astra.progress = [bar = options.progress](std::uint64_t, std::uint64_t) {
    bar(0, 0);
  };
  for (const std::string& text : request.vary) options.variations.push_back(Variation::parse(text));
  if (options.variations.empty())
    throw Error(code::kUsage, "nothing is varied",
                "say what, as with --vary tp=1,2,4 or --vary layout=auto");
  if (!request.output.empty())
    options.journal = Path(request.output[0]).replace_extension(".journal");
  if (request.journal) options.journal = *request.journal;
  // Loaded traces have no files by which a later run could know them.
  if (options.input.loaded && (request.journal || options.shard.count > 1))
    throw Error(code::kUsage, "a sweep of loaded traces can have neither a journal nor shards",
                "name their source as the INPUT");
  if (options.input.loaded) options.journal.clear();
  if (options.shard.count > 1 && options.journal.empty())
    throw Error(code::kUsage, "shards meet in a journal, so they need -o FILE or --journal DIR");
  return options;
}

// The nearest to fitting, if memory was the matter. Those with fewer settings only refuse a size of
// one axis.
const SweepResult::Row& most_telling(const std::vector<SweepResult::Row>& rejected) {
  return *std::ranges::max_element(rejected, {}, [](const SweepResult::Row& row) {
    const Total memory = std::max<Total>(row.least_memory, row.trial.peak_memory);
    return std::tuple(row.trial.is_too_large, -static_cast<double>(memory), row.settings.size());
  });
}

void run_sweep(const SweepRequest& request, Session& session) {
  if (request.inputs.size() != 1) throw Error(code::kUsage, "sweep takes one INPUT");
  refuse_scenario(request.inputs, session);
  for (const std::string& file : request.output) {
    const Path suffix = Path(file).extension();
    if (suffix != ".csv" && suffix != ".json" && suffix != ".html")
      throw Error(code::kUsage,
                  fmt::format("-o takes a .csv, .json or .html file, not `{}`", file));
  }
  if (sweeps_server(request, session)) {
    run_server_sweep(request, session);
    return;
  }
  const std::string& input = request.inputs[0].name;
  const SweepOptions options = sweep_options(request, session);
  const bool has_layouts = varies_layout(options.variations);
  // It must hear of an interrupt, to give its best so far.
  const Session::Writing writing(session);
  if (has_layouts)
    session.note(fmt::format("Searching the layouts of {}; Ctrl-C gives the best so far", input));
  const SweepResult result = etforge::sweep(input, options);
  if (result.resumed > 0)
    session.note(fmt::format("Took {} from {}", count_of(result.resumed, "result"),
                             options.journal.string()));
  if (!result.missing_shards.empty() && !result.is_interrupted) {
    session.note(
        fmt::format("Shard {} of {} is done. Still missing: {}. The last to end writes the result, "
                    "as does a run without --shard. To run one again, give it --shard I/{}.",
                    options.shard.index, options.shard.count, format_ranks(result.missing_shards),
                    options.shard.count));
    session.answer("", Json::object({{"missing_shards", Json::array(result.missing_shards)}}));
    return;
  }
  Diagnostics findings = result.warnings;
  if (result.is_interrupted) {
    findings.push_back({code::kInterrupted,
                        result.results.empty() ? "interrupted before the first result"
                                               : "interrupted; these are the best so far",
                        options.journal.empty() ? "with -o or --journal, a sweep can go on later"
                                                : "the same command goes on from here"});
  } else if (result.results.empty() && result.untried == 0) {
    const SweepResult::Row& first = most_telling(result.rejected);
    findings.push_back(
        {code::kBadSweep, fmt::format("no configuration is of use; with {}, {}",
                                      settings_text(first.settings), first.trial.reason)});
  }
  session.report(std::move(findings));
  for (const std::string& file : request.output) {
    if (!session.ok() || result.results.empty()) break;
    if (file.ends_with(".html")) {
      replace_file(file, sweep_page(request, options.input, result, session));
    } else {
      replace_file(file, file.ends_with(".csv") ? result.to_csv() : result.to_json().dump());
    }
    session.note("Wrote " + file);
  }
  session.answer(sweep_text(result, request.top.value_or(has_layouts ? kUsualBest : SIZE_MAX),
                            options.variations),
                 result.to_json());
}

}  // namespace

Options options_of(SweepRequest& request) {
  return joined(
      {{{"vary", "NAME=VALUES", "What to vary; repeatable", &request.vary},
        {"output", "FILE", "Also write .csv, .json or .html; repeatable", &request.output,
         Writes::kYes, 'o'},
        {"top", "N", "How many of the best to find and show (default: 10 layouts)",
         Bounded{&request.top, 1}},
        {"all", "", "Simulate every layout that may fit, however slow", &request.all},
        {"limit", "N", "Stop after so many more configurations", Bounded{&request.limit, 1}},
        {"journal", "DIR", "Where results are saved as they come (default: beside -o)",
         &request.journal},
        shard_option(request.shard),
        {"slo", "ttft=500ms",
         "A server's limit on the p90 of ttft, tpot or e2e, or as in ttft.p99; repeatable",
         &request.slo}},
       options_of(request.timing),
       what_if_options(request.job),
       options_of(request.job),
       options_of(request.serving)});
}

Result sweep(const SweepRequest& request, const Context& context) {
  return Session::run(request, context, run_sweep);
}

}  // namespace etforge::api
