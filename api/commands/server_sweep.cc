#include "etforge/api/commands/server_sweep.h"

#include <ranges>

#include <fmt/format.h>

#include "etforge/api/commands/row_command.h"
#include "etforge/api/commands/serving_options.h"
#include "etforge/api/commands/sizing_page.h"
#include "etforge/api/commands/varied_server.h"
#include "etforge/api/text/serving_text.h"
#include "etforge/base/output/output_file.h"
#include "etforge/search/variation.h"

namespace etforge::api {
namespace {

// A range of lengths is one value.
Variation variation_of(const std::string& text) {
  return Variation::parse(text,
                          text.starts_with("input_tokens=") || text.starts_with("output_tokens="));
}

Diagnostics find_overridden_flags(SweepRequest request, const std::vector<Variation>& variations) {
  Diagnostics warnings;
  for (const Option& option :
       joined({options_of(request.serving), {find_option(options_of(request.job), "seed")}})) {
    if (option.is_given() && std::ranges::count(variations, option.name, &Variation::name) > 0)
      warnings.push_back(overridden_warning("--", option.name));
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

ServerCandidate candidate_of(const SweepRequest& request, const InputOptions& input,
                             const Settings& settings) {
  const auto [serving, seed, of_job] = varied_server(request, settings);
  ServerCandidate candidate = server_of(serving, seed, with_settings(input, of_job));
  if (!candidate.deployment.input.what_if.is_empty())
    throw Error(code::kUsage, "a sweep of servers can vary neither `host` nor `scale`",
                "vary the stack's constants, which `etforge list vllm` shows");
  candidate.settings = settings;
  return candidate;
}

// With an objective, the layout is searched unless something else is varied.
bool searches_layouts(const std::vector<Variation>& variations) {
  return varies_layout(variations) || variations.empty();
}

std::vector<ServerCandidate> candidates_of(const SweepRequest& request, const InputOptions& input,
                                           std::vector<Variation> variations) {
  const bool has_layouts = searches_layouts(variations);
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
    return !input.has_parameter(name);
  });
}

void run_server_sweep(const SweepRequest& request, Session& session) {
  refuse_training_options(request);
  const std::string& name = request.inputs[0].name;
  InputOptions input = server_input(request.inputs[0], request.job, session);
  session.require(input.compile(name));
  std::vector<Variation> variations;
  for (const std::string& text : request.vary) variations.push_back(variation_of(text));
  if (variations.empty() && request.slo.empty())
    throw Error(code::kUsage, "nothing is varied",
                "say what, as with --vary concurrency=8,32,128, or give an objective with --slo");
  check_variations(variations);
  session.require(find_overridden(input, variations));
  session.require(find_overridden_flags(request, variations));
  std::vector<Slo> slos;
  for (const std::string& text : request.slo) slos.push_back(Slo::parse(text));

  const bool has_layouts = searches_layouts(variations);
  Sizing sizing = size_servers(name, candidates_of(request, input, variations), std::move(slos),
                               session.progress("Sweeping"));
  session.require(findings_of(sizing));
  // A layout that the model cannot have was never asked for.
  if (has_layouts)
    std::erase_if(sizing.rejected, [](const Sizing::Row& row) {
      return row.findings[0].code == code::kRequirement;
    });
  Json json = sizing.to_json();
  for (const std::string& file : request.output) {
    if (file.ends_with(".html")) {
      replace_file(file, sizing_page(request, input, sizing, session.findings()));
    } else {
      replace_file(file, file.ends_with(".csv") ? sizing.to_csv() : json.dump());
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
