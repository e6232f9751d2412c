#include "etforge/search/sweep.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/analysis/report/page.h"
#include "etforge/base/diagnostic_text.h"
#include "etforge/base/output/output_file.h"
#include "etforge/cli/shard_flag.h"
#include "etforge/cli/simulation_flags.h"
#include "etforge/cli/sweep_text.h"

namespace etforge::cli {
namespace {

constexpr std::size_t kUsualBest = 10;

SweepOptions sweep_options(const Arguments& arguments, Console& console) {
  SweepOptions options{
      .input = input_options(arguments, console),
      .simulation = simulation_options(arguments),
      .best = arguments.has("all") ? 0 : arguments.number("top", 1).value_or(kUsualBest),
      .limit = arguments.number("limit", 1).value_or(UINT64_MAX),
      .shard = shard_of(arguments),
      .progress = console.progress("Sweeping")};
  options.input.progress = {};
  // It draws no bar, but stops ASTRA-sim at Ctrl-C.
  options.simulation.astra.progress = [bar = options.progress](std::uint64_t, std::uint64_t) {
    bar(0, 0);
  };
  for (const std::string& text : arguments.all("vary"))
    options.variations.push_back(Variation::parse(text));
  if (options.variations.empty())
    throw Error(code::kUsage, "nothing is varied",
                "say what, as with --vary tp=1,2,4 or --vary layout=auto");
  for (const std::string& file : arguments.all("output")) {
    const Path suffix = Path(file).extension();
    if (suffix != ".csv" && suffix != ".json" && suffix != ".html")
      throw Error(code::kUsage,
                  fmt::format("-o takes a .csv, .json or .html file, not `{}`", file));
    if (options.journal.empty()) options.journal = Path(file).replace_extension(".journal");
  }
  if (arguments.has("journal")) options.journal = *arguments.text("journal");
  if (options.shard.count > 1 && options.journal.empty())
    throw Error(code::kUsage, "shards meet in a journal, so they need -o FILE or --journal DIR");
  return options;
}

std::string sweep_page(const std::string& input, SweepResult result, EngineKind engine,
                       const Diagnostics& findings) {
  constexpr std::size_t kMostRejected = 12;
  const std::size_t rejected = result.rejected.size();
  result.rejected.resize(std::min(rejected, kMostRejected));
  Json data = result.to_json();
  data.add("input", input);
  data.add("engine", name_of(engine));
  data.add("num_rejected", rejected);
  data.add("findings", findings_for_page(findings));
  return page_of("sweep", "Sweep of " + input, data);
}

// The nearest to fitting, if memory was the matter. Those with fewer settings only refuse a size of
// one axis.
const SweepResult::Row& most_telling(const std::vector<SweepResult::Row>& rejected) {
  return *std::ranges::max_element(rejected, {}, [](const SweepResult::Row& row) {
    const Total memory = std::max<Total>(row.least_memory, row.trial.peak_memory);
    return std::tuple(row.trial.is_too_large, -static_cast<double>(memory), row.settings.size());
  });
}

bool run_sweep(const Arguments& arguments, Console& console) {
  if (arguments.positional().size() != 1) throw Error(code::kUsage, "sweep takes one INPUT");
  const std::string& input = arguments.positional()[0];
  const SweepOptions options = sweep_options(arguments, console);
  std::optional<InterruptScope> interrupts;
  if (options.simulation.engine == EngineKind::kAstraSim) interrupts.emplace();
  const SweepResult result = sweep(input, options);
  if (result.resumed > 0)
    console.note(fmt::format("Took {} from {}", count_of(result.resumed, "result"),
                             options.journal.string()));
  if (!result.missing_shards.empty()) {
    console.note(
        fmt::format("Shard {} of {} is done. Still missing: {}. The last to end writes the result, "
                    "as does a run without --shard. To run one again, give it --shard I/{}.",
                    options.shard.index, options.shard.count, format_ranks(result.missing_shards),
                    options.shard.count));
    console.result("", Json::object({{"missing_shards", Json::array(result.missing_shards)}}));
    return true;
  }
  Diagnostics findings = result.warnings;
  if (result.results.empty() && result.untried == 0) {
    const SweepResult::Row& first = most_telling(result.rejected);
    findings.push_back(
        {code::kBadSweep, fmt::format("no configuration is of use; with {}, {}",
                                      settings_text(first.settings), first.trial.reason)});
  }
  const bool is_fine = console.report(std::move(findings));
  for (const std::string& file : is_fine && !result.results.empty()
                                     ? arguments.all("output")
                                     : std::span<const std::string>()) {
    if (file.ends_with(".html")) {
      replace_file(file, sweep_page(input, result, options.simulation.engine, console.findings()));
    } else {
      replace_file(file, file.ends_with(".csv") ? result.to_csv() : result.to_json().dump());
    }
    console.note("Wrote " + file);
  }
  const bool has_layouts = varies_layout(options.variations);
  console.result(
      sweep_text(result, arguments.number("top", 1).value_or(has_layouts ? kUsualBest : SIZE_MAX),
                 options.variations),
      result.to_json());
  return is_fine;
}

}  // namespace

Command sweep_command() {
  return {
      "etforge sweep",
      "INPUT --vary NAME=VALUES...",
      "Simulate many configurations, and rank them by speed.",
      "NAME is anything that --set takes, or num_npus, dims, num_dims, system, expand, jitter,\n"
      "slow_rank or slow_link. VALUES is a list of values and ranges: 1,2,4 or 8:32:8 or 1:64:x2.\n"
      "layout=auto tries the valid combinations of tp, cp, pp, vp, ep, zero, recompute and\n"
      "micro_batch that are not set.",
      "  etforge sweep llama-3.1-70b --num_npus 1024 --set global_batch=256 --vary layout=auto\n"
      "  etforge sweep collective --vary size=1MiB:1024MiB:x4 --vary expand=ring,bruck -o out.csv",
      with_simulation_flags(
          {{"vary", "NAME=VALUES", "What to vary; repeatable"},
           {"output", "FILE", "Also write .csv, .json or .html; repeatable", 'o',
            FlagUse::kOutputs},
           {"top", "N", "How many of the best to find and show (default: 10 layouts)"},
           {"all", "", "Simulate every layout that may fit, however slow"},
           {"limit", "N", "Stop after so many more configurations"},
           {"journal", "DIR", "Where results are saved as they come (default: beside -o)"},
           kShardFlag}),
      run_sweep};
}

}  // namespace etforge::cli
