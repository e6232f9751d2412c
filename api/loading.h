// What the commands that take an INPUT have in common. Everything here throws Error.
#pragma once

#include <algorithm>

#include "etforge/api/session.h"
#include "etforge/base/suggest.h"
#include "etforge/input/input.h"

namespace etforge::api {

InputOptions input_options(const Job& job, const Session& session);
// Gives the options an input that is no file, so that Input::load() finds it by its name.
void attach_source(const InputSource& source, InputOptions& options);

// Also reports what the workload printed, and the warnings about its reading.
Input load_input(const Inputs& inputs, InputOptions options, Session& session);
void refuse_scenario(const Inputs& inputs, const Session& session);
void report_loading(Input& input, Session& session);

// Empty if `text` is absent, or says `all`.
std::optional<RankSet> ranks_of(const Text& text, std::string_view option);
void check_ranks(const std::optional<RankSet>& ranks, std::string_view option, Rank num_npus);

// The one of the first `count` enumerators that `text` names.
template <typename Enum>
Enum choice_of(const Text& text, std::string_view option, unsigned count, Enum fallback) {
  std::string name = text.value_or(std::string(name_of(fallback)));
  std::ranges::replace(name, '_', '-');
  if (const std::optional<Enum> found = find_by_name<Enum>(name, count)) return *found;
  throw Error(code::kUsage, "unknown " + std::string(option) + " `" + name + "`",
              suggest_or_list(name, all_names<Enum>(count)));
}

inline Target target_of(const Text& text, Target fallback) {
  return choice_of(text, "target", kTargets, fallback);
}

}  // namespace etforge::api
