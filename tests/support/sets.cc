#include "support/sets.h"

#include "etforge/base/diagnostic_text.h"

namespace etforge::test {

Input evaluate(const std::string& program, const InputOptions& options) {
  return Input::from_workload({"test.workload", program}, "test.workload", options);
}

Diagnostics generate(Input input, const std::string& folder, Target target,
                     const InputOptions& options) {
  const Platform platform = input.platform();
  Prepared prepared = prepare(std::move(input.set), platform, target, options.folding());
  if (!has_errors(prepared.findings))
    write_output_folder(folder, prepared.set, platform, target, input.origin, options.limits);
  return std::move(prepared.findings);
}

std::vector<std::string> codes_of(const Diagnostics& findings) {
  std::vector<std::string> codes;
  for (const Diagnostic& finding : findings) codes.emplace_back(finding.code);
  return codes;
}

std::string rendered(const Diagnostics& findings) {
  std::string text;
  for (const Diagnostic& finding : findings) text += render(finding);
  return text;
}

}  // namespace etforge::test
