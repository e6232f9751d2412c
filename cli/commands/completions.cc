#include "etforge/cli/commands/completions.h"

#include <fmt/format.h>

#include "etforge/api/session.h"
#include "etforge/cli/commands/shell_scripts.h"

namespace etforge::cli {
namespace {

struct CompletionsRequest {
  api::Inputs inputs;  // The shell.
};

api::Options options_of(CompletionsRequest& /*request*/) { return {}; }

void run_completions(const CompletionsRequest& request, api::Session& session) {
  if (request.inputs.size() != 1)
    throw Error(code::kUsage, "completions takes one SHELL", "choose from bash or zsh");
  const std::string& shell = request.inputs[0].name;
  if (shell != "bash" && shell != "zsh")
    throw Error(code::kUsage, fmt::format("there are no completions for `{}`", shell),
                "choose from bash or zsh");
  const Vocabulary vocabulary = etforge_vocabulary();
  const std::string script = shell == "bash" ? bash_script(vocabulary) : zsh_script(vocabulary);
  session.answer(script, Json::object({{"shell", shell}, {"script", script}}));
}

}  // namespace

api::Call completions_call() {
  return api::Call::of<CompletionsRequest>(
      [](const CompletionsRequest& request, const api::Context& context) {
        return api::Session::run(request, context, run_completions);
      });
}

}  // namespace etforge::cli
