#include <fmt/format.h>

#include "etforge/api/commands/simulated_input.h"
#include "etforge/api/text/explanation_text.h"

namespace etforge::api {
namespace {

void run_explain(const ExplainRequest& request, Session& session) {
  constexpr std::size_t kUsualTop = 5;
  const Grouping grouping = choice_of(request.by, "grouping", kGroupings, Grouping::kName);
  const SimulationOptions options = simulation_options(request.timing);
  if (options.engine != EngineKind::kBuiltin)
    throw Error(code::kUsage, "explain needs the builtin engine");
  SimulatedInput input =
      simulate_input(request.inputs, request.job, std::nullopt, options, session);
  session.require(std::move(input.simulation.findings));
  const System& system = input.platform.system;
  const Breakdown breakdown = break_down(input.simulation, system);
  const FinishedRun run = input.finished(breakdown);
  const Explanation explanation(run, grouping, request.top.value_or(kUsualTop));

  Json json = breakdown.to_json();
  run.add_summary(json);
  explanation.add_to(json);
  json.add("system", system.name);
  std::string text = fmt::format(
      "{}\n\n{} takes {} a step on {} of {}.\n{}", json["summary"].text(), request.inputs[0].name,
      format_time(breakdown.time / static_cast<Nanoseconds>(breakdown.steps())),
      count_of(input.num_npus, "NPU"), system.name,
      explanation_text(explanation, breakdown, grouping));
  session.answer(std::move(text), std::move(json));
}

}  // namespace

Options options_of(ExplainRequest& request) {
  Options timing = options_of(request.timing);
  std::erase_if(timing, [](const Option& option) { return !option.name.starts_with("recost"); });
  return joined({{{"top", "N", "The rows of each list (default: 5)", Bounded{&request.top, 1}},
                  {"by", "WHAT", "Sum the kernels by name (default), class or rank", &request.by}},
                 std::move(timing),
                 what_if_options(request.job),
                 options_of(request.job)});
}

Result explain(const ExplainRequest& request, const Context& context) {
  return Session::run(request, context, run_explain);
}

}  // namespace etforge::api
