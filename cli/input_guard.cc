#include "etforge/cli/input_guard.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/input/identify.h"

namespace etforge::cli {
namespace {

std::vector<Path> files_of_input(const std::string& name) {
  if (is_file(name)) return {name};
  try {
    const InputIdentity identity = identify_input(name);
    std::vector<Path> files = identity.recordings;
    files.emplace_back(identity.model_config);
    for (const auto& [rank, file] : identity.traces.by_rank) files.push_back(file);
    return files;
  } catch (const Error&) {
    return {};  // Loading it says what is wrong.
  }
}

}  // namespace

void refuse_replacing_inputs(const Flags& flags, const Arguments& arguments) {
  std::vector<std::string> written;
  std::vector<Path> read;
  for (const Flag& flag : flags) {
    const bool writes = flag.name.starts_with("output") || flag.name == "timeline";
    for (const std::string& value : arguments.all(flag.name)) {
      std::error_code ignored;
      if (!std::filesystem::is_regular_file(value, ignored)) continue;
      if (writes) {
        written.push_back(value);
      } else {
        read.emplace_back(value);
      }
    }
  }
  if (written.empty()) return;
  for (const std::string& name : arguments.positional())
    std::ranges::move(files_of_input(name), std::back_inserter(read));
  for (const std::string& output : written) {
    const auto is_output = [&](const Path& input) {
      std::error_code ignored;
      return std::filesystem::equivalent(input, output, ignored);
    };
    if (std::ranges::any_of(read, is_output))
      throw Error(code::kForeignFile, fmt::format("{} is an input, and would be replaced", output),
                  "give the output another name");
  }
}

}  // namespace etforge::cli
