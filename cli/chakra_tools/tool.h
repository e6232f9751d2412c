#pragma once

#include "etforge/api/session.h"
#include "etforge/cli/chakra_tools/chakra_tools.h"
#include "etforge/cli/command.h"

namespace etforge::cli {

using api::Bounded;
using api::Number;
using api::Options;
using api::Session;
using api::Text;
using api::Writes;

// Runs a tool whose request has a function options_of(), as a request of the API has.
template <typename Request>
int execute_tool(const Command& command, void (*body)(const Request&, Session&),
                 const std::vector<std::string>& words) {
  const auto run = [body](const Request& request, const api::Context& context) {
    return Session::run(request, context, body);
  };
  return execute(command, api::Call::of<Request>(run), words);
}

// The request of a tool that turns one file into another.
struct FileRequest {
  api::Inputs inputs;
  Text input_filename;
  Text output_filename;

  // Throws Error unless both are given.
  std::pair<std::string, std::string> file_names() const {
    if (!input_filename || !output_filename || !inputs.empty())
      throw Error(code::kUsage, "name the files with --input_filename and --output_filename");
    return {*input_filename, *output_filename};
  }
};

// The value of --npu_frequency. Throws Error.
inline double megahertz_of(const std::string& text) {
  if (const std::optional<double> value = parse_megahertz(text)) return *value;
  throw Error(code::kUsage,
              "--npu_frequency takes megahertz, or a frequency such as 1.5GHz, not `" + text + "`");
}

}  // namespace etforge::cli
