#include "etforge/verifier/verify.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/cli/shared_flags.h"
#include "etforge/simulator_bridge/checks/astra_checks.h"

namespace etforge::cli {
namespace {

Diagnostics findings_of(Input input, Target target, const FoldOptions& options) {
  if (target == Target::kChakra) return verify(input.set, options);
  // ASTRA-sim would get files as they are, but a workload only as `generate` writes it.
  if (!input.is_workload() && !input.is_expanded())
    return verify_for_astra(input.set, input.stored_astra_config(), options);
  const Platform platform = input.platform();
  return prepare(std::move(input.set), platform, target, options).findings;
}

bool run_verify(const Arguments& arguments, Console& console) {
  const Target target = target_of(arguments, Target::kChakra);
  const InputOptions options = input_options(arguments, console);
  Input input = load_input(arguments, options, console);
  const Rank num_npus = input.num_npus();
  const Total nodes = input.set.total_nodes();
  const bool is_fine = console.report(findings_of(std::move(input), target, options.folding()));

  const auto errors = static_cast<std::size_t>(
      std::ranges::count(console.findings(), Severity::kError, &Diagnostic::severity));
  const std::size_t warnings = console.findings().size() - errors;
  const std::string verdict =
      errors + warnings == 0
          ? "no findings"
          : fmt::format("{}, {}", count_of(errors, "error"), count_of(warnings, "warning"));
  console.result(
      fmt::format("{}, {}: {}\n", count_of(num_npus, "rank"), count_of(nodes, "node"), verdict),
      Json::object({{"ok", is_fine}, {"num_npus", num_npus}, {"nodes", nodes}}));
  return is_fine;
}

}  // namespace

Command verify_command() {
  return {"etforge verify",
          "INPUT",
          "Play all ranks, and say what would keep them from finishing.",
          kInputHelp,
          "  etforge verify gpt3_1f1b --num_npus 131072\n"
          "  etforge verify traces/ --target astra-sim --json",
          with_input_flags(
              {{"target", "TARGET", "astra-sim adds what that simulator would get wrong"}}),
          run_verify};
}

}  // namespace etforge::cli
