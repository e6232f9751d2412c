#include "etforge/verifier/verify.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/api/loading.h"
#include "etforge/simulator_bridge/checks/astra_checks.h"

namespace etforge::api {
namespace {

Diagnostics findings_of(Input input, Target target, const FoldOptions& options) {
  if (target == Target::kChakra) return etforge::verify(input.set, options);
  // ASTRA-sim would get files as they are, but a workload only as `generate` writes it.
  if (!input.is_workload() && !input.is_expanded())
    return verify_for_astra(input.set, input.stored_astra_config(), options);
  const Platform platform = input.platform();
  return prepare(std::move(input.set), platform, target, options).findings;
}

void run_verify(const VerifyRequest& request, Session& session) {
  const Target target = target_of(request.target, Target::kChakra);
  const InputOptions options = input_options(request.job, session);
  Input input = load_input(request.inputs, options, session);
  const Rank num_npus = input.num_npus();
  const Total nodes = input.set.total_nodes();
  session.report(findings_of(std::move(input), target, options.folding()));

  const auto errors = static_cast<std::size_t>(
      std::ranges::count(session.findings(), Severity::kError, &Diagnostic::severity));
  const std::size_t warnings = session.findings().size() - errors;
  const std::string verdict =
      errors + warnings == 0
          ? "no findings"
          : fmt::format("{}, {}", count_of(errors, "error"), count_of(warnings, "warning"));
  session.answer(
      fmt::format("{}, {}: {}\n", count_of(num_npus, "rank"), count_of(nodes, "node"), verdict),
      Json::object({{"ok", session.ok()}, {"num_npus", num_npus}, {"nodes", nodes}}));
}

}  // namespace

Options options_of(VerifyRequest& request) {
  return joined({{{"target", "TARGET", "astra-sim adds what that simulator would get wrong",
                   &request.target}},
                 options_of(request.job)});
}

Result verify(const VerifyRequest& request, const Context& context) {
  return Session::run(request, context, run_verify);
}

}  // namespace etforge::api
