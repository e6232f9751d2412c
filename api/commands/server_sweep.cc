#include "etforge/api/commands/server_sweep.h"

#include <map>
#include <ranges>

#include <fmt/format.h>

#include "etforge/analysis/report/page.h"
#include "etforge/api/commands/row_command.h"
#include "etforge/api/commands/serving_options.h"
#include "etforge/api/commands/sweep_page.h"
#include "etforge/api/text/serving_text.h"
#include "etforge/base/output/output_file.h"
#include "etforge/generator/workload.h"
#include "etforge/input/sorted_settings.h"
#include "etforge/search/result_rows.h"
#include "etforge/search/variation.h"

namespace etforge::api {
namespace {

bool has_option(const Options& options, std::string_view name) {
  return std::ranges::count(options, name, &Option::name) > 0;
}

// A range of lengths is one value.
Variation variation_of(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (!text.substr(0, equals).ends_with("put_tokens") || text.find("..") == std::string::npos)
    return Variation::parse(text);
  Variation variation{text.substr(0, equals)};
  for (const auto value : std::views::split(std::string_view(text).substr(equals + 1), ','))
    variation.values.emplace_back(value.begin(), value.end());
  return variation;
}

Diagnostics find_overridden_flags(Serving serving, const std::vector<Variation>& variations) {
  Diagnostics warnings;
  for (const Option& option : options_of(serving)) {
    if (option.is_given() && std::ranges::count(variations, option.name, &Variation::name) > 0)
      warnings.push_back(
          as_warning({code::kIgnoredSetting,
                      fmt::format("--{0} has no effect, since {0} is varied", option.name),
                      "leave it out, or add its value to --vary"}));
  }
  return warnings;
}

void refuse_training_options(SweepRequest request) {
  const Options allowed = joined({server_job_options(request.job), options_of(request.serving)});
  for (const Option& option : options_of(request)) {
    const std::string_view name = option.name;
    if (option.is_given() && !has_option(allowed, name) && name != "vary" && name != "output" &&
        name != "top" && name != "slo")
      throw Error(code::kUsage, fmt::format("a sweep of servers does not take --{}", name));
  }
}

// A request's flags with the settings of one row.
struct VariedServer {
  Serving serving;
  Text seed;
  Settings of_job;  // The settings that are no flag of the server.
};

VariedServer varied_server(const SweepRequest& request, const Settings& settings) {
  constexpr std::string_view kPrefill = "prefill.";
  VariedServer varied{request.serving, request.job.seed};
  auto& [serving, seed, of_job] = varied;
  const Options options = options_of(serving);
  for (const auto& [name, value] : settings) {
    if (name == "prefix_cache") {
      const std::optional<bool> is_on = parse_boolean(value);
      if (!is_on)
        throw Error(code::kUsage, fmt::format("prefix_cache is true or false, not `{}`", value));
      serving.prefix_cache = *is_on;
    } else if (name.starts_with(kPrefill)) {
      serving.prefill_set.emplace_back(name.substr(kPrefill.size()), value);
    } else if (has_option(options, name)) {
      find_option(options, name).set(value);
    } else if (name == "seed") {
      seed = value;
    } else {
      of_job.emplace_back(name, value);
    }
  }
  return varied;
}

ServerCandidate candidate_of(const SweepRequest& request, const InputOptions& input,
                             const Settings& settings) {
  const auto [serving, seed, of_job] = varied_server(request, settings);
  ServerCandidate candidate = server_of(serving, seed, with_settings(input, of_job));
  candidate.settings = settings;
  return candidate;
}

// With an objective, the layout is searched unless something else is varied.
std::vector<ServerCandidate> candidates_of(const SweepRequest& request, const InputOptions& input,
                                           std::vector<Variation> variations) {
  const bool has_layouts = varies_layout(variations) || variations.empty();
  for (const Variation& variation : variations) {
    if (variation.name == "layout" && variation.values != Texts{"auto"})
      throw Error(code::kUsage, "`layout` can only be auto");
  }
  std::erase_if(variations, [](const Variation& each) { return each.name == "layout"; });
  std::vector<ServerCandidate> candidates;
  for (const Settings& combination : all_combinations(variations)) {
    ServerCandidate plain = candidate_of(request, input, combination);
    if (!has_layouts) {
      candidates.push_back(std::move(plain));
      continue;
    }
    const serving::DeploymentOptions& deployment = plain.deployment;
    if (deployment.input.num_npus.value_or(0) <= deployment.prefill_npus)
      throw Error(code::kUsage,
                  "a search for a server's layout needs --num_npus, above any --prefill_npus");
    for (Settings layout : server_layouts(*deployment.input.num_npus - deployment.prefill_npus,
                                          deployment.input.settings)) {
      layout.insert(layout.begin(), combination.begin(), combination.end());
      candidates.push_back(candidate_of(request, input, layout));
    }
  }
  return candidates;
}

Diagnostics findings_of(const Sizing& sizing) {
  if (sizing.results.empty()) {
    // The last has split the model the furthest.
    const auto with_room = std::ranges::find_if(
        sizing.rejected.rbegin(), sizing.rejected.rend(),
        [](const Sizing::Row& row) { return row.findings[0].code != code::kRequirement; });
    const Sizing::Row& row = with_room == sizing.rejected.rend() ? sizing.rejected[0] : *with_room;
    return {{code::kBadSweep,
             fmt::format("no configuration is of use; with {}, {}", settings_text(row.settings),
                         row.findings[0].message),
             row.findings[0].hint}};
  }
  Diagnostics findings = sizing.results[0].findings;
  if (!sizing.slos.empty() && !sizing.results[0].point().is_acceptable)
    findings.push_back(
        as_warning({code::kSloMissed, "no configuration meets the objectives",
                    "loosen them, or try more NPUs, a narrower dtype or another system"}));
  return findings;
}

// Calls visit(part, row, point) in the order of the lists of Sizing::to_json(). A row that was
// rejected has no point.
template <typename Visit>
void for_each_listed(const Sizing& sizing, Visit visit) {
  for (const Sizing::Row& row : sizing.results) {
    visit("results", row, &row.point());
    for (const Sizing::Point& point : row.points) visit("points", row, &point);
  }
  for (const Sizing::Row& row : sizing.rejected) visit("rejected", row, nullptr);
}

// Gives each row the engine, and the system if it ran.
Json sizing_json(const SweepRequest& request, const InputOptions& input, const Sizing& sizing) {
  Json json = sizing.to_json();
  std::map<std::string, std::vector<Json>> lists;
  std::map<const Sizing::Row*, std::string> systems;
  for (const Sizing::Row& row : sizing.results) {
    const InputOptions varied = with_settings(input, varied_server(request, row.settings).of_job);
    systems[&row] = PlatformChoice(sort_settings(varied).platform).without_network().name;
  }
  for_each_listed(sizing,
                  [&](const char* part, const Sizing::Row& row, const Sizing::Point* point) {
                    std::vector<Json>& list = lists[part];
                    Json& entry = list.emplace_back(json[part].items().at(list.size()));
                    entry.add("engine", name_of(EngineKind::kBuiltin));
                    if (point) entry.add("system", systems.at(&row));
                  });
  for (const auto& [part, list] : lists) json.set(part, Json::array(list));
  return json;
}

// A row for each run, and then one for each rejected candidate.
std::string sizing_csv(const Json& json) {
  std::vector<Json> rows = json["points"].items();
  std::ranges::copy(json["rejected"].items(), std::back_inserter(rows));
  std::vector<std::string> figures = figures_of(rows.at(0));
  std::erase(figures, "summary");
  figures.insert(std::ranges::find(figures, "engine"), "reason");
  return rows_csv(rows, std::move(figures));
}

std::string serve_command(const SweepRequest& request, const InputOptions& input,
                          const Sizing::Row& row, const Sizing::Point* point) {
  auto [serving, seed, of_job] =
      varied_server(request, point ? row.settings_at(*point) : row.settings);
  // A search for the rate also chooses how many requests to send.
  if (point && point->rate && !serving.requests && !serving.num_requests)
    serving.num_requests = point->summary.completed;
  Job job = job_with_settings(request.job, input, of_job);
  job.seed = seed;
  return command_line("serve", request.inputs[0].name,
                      joined({options_of(job), options_of(serving)}), input.limits);
}

std::string sizing_page(const SweepRequest& request, const InputOptions& input,
                        const Sizing& sizing, Json json, const Diagnostics& findings) {
  const InputSource& source = request.inputs[0];
  Json data = Json::object({{"input", source.name}, {"findings", findings_for_page(findings)}});
  std::map<std::string, Texts> lines;
  for_each_listed(sizing,
                  [&](const char* part, const Sizing::Row& row, const Sizing::Point* point) {
                    if (has_command_line(source) && lines[part].size() < kMostRowsOfPage)
                      lines[part].push_back(serve_command(request, input, row, point));
                  });
  Json commands = Json::object();
  for (const std::string part : {"results", "points", "rejected"}) {
    const std::span<const Json> rows = json[part].items();
    data.add("num_" + part, rows.size());
    json.set(part, Json::array(rows.first(std::min(rows.size(), kMostRowsOfPage))));
    commands.add(part, Json::array(lines[part]));
  }
  json.add("commands", std::move(commands));
  data.add("sweep", packed(json));
  return page_of("sizing", "Sizing of " + source.name, data);
}

}  // namespace

bool sweeps_server(SweepRequest request, const Session& session) {
  const Options options = options_of(request.serving);
  if (!request.slo.empty() || std::ranges::any_of(options, &Option::is_given)) return true;
  return std::ranges::any_of(request.vary, [&](const std::string& text) {
    const std::string name = variation_of(text).name;
    if (!has_option(options, name)) return false;
    // A workload's own parameter, such as `rate`, comes first.
    InputOptions input{.limits = session.limits()};
    attach_source(request.inputs[0], input);
    input.compile(request.inputs[0].name);
    return !input.compiled ||
           std::ranges::count(input.compiled->parameters(), name, &Parameter::name) == 0;
  });
}

void run_server_sweep(const SweepRequest& request, Session& session) {
  constexpr std::size_t kUsualBest = 10;
  refuse_training_options(request);
  const std::string& name = request.inputs[0].name;
  InputOptions input = server_input(request.inputs[0], request.job, session);
  session.require(input.compile(name));
  std::vector<Variation> variations;
  for (const std::string& text : request.vary) variations.push_back(variation_of(text));
  if (variations.empty() && request.slo.empty())
    throw Error(code::kUsage, "nothing is varied",
                "say what, as with --vary concurrency=8,32,128, or give an objective with --slo");
  session.require(find_overridden(input, variations));
  session.require(find_overridden_flags(request.serving, variations));
  std::vector<Slo> slos;
  for (const std::string& text : request.slo) slos.push_back(Slo::parse(text));

  const bool has_layouts = varies_layout(variations) || variations.empty();
  Sizing sizing = size_servers(name, candidates_of(request, input, variations), std::move(slos),
                               session.progress("Sweeping"));
  session.require(findings_of(sizing));
  // A layout that the model cannot have was never asked for.
  if (has_layouts)
    std::erase_if(sizing.rejected, [](const Sizing::Row& row) {
      return row.findings[0].code == code::kRequirement;
    });
  Json json = sizing_json(request, input, sizing);
  for (const std::string& file : request.output) {
    if (file.ends_with(".html")) {
      replace_file(file, sizing_page(request, input, sizing, json, session.findings()));
    } else {
      replace_file(file, file.ends_with(".csv") ? sizing_csv(json) : json.dump());
    }
    session.note("Wrote " + file);
  }
  std::string text = sizing_text(sizing, request.top.value_or(has_layouts ? kUsualBest : SIZE_MAX));
  if (const Sizing::Row& best = sizing.results[0];
      !sizing.slos.empty() && best.point().is_acceptable && has_command_line(request.inputs[0]))
    text += fmt::format("\nThe best that meets the objectives:\n  {}\n",
                        serve_command(request, input, best, &best.point()));
  session.answer(std::move(text), std::move(json));
}

}  // namespace etforge::api
