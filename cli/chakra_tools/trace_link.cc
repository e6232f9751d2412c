#include <fmt/format.h>

#include "etforge/base/output/output_file.h"
#include "etforge/cli/chakra_tools/tool.h"
#include "etforge/converter/pytorch/recording.h"

namespace etforge::cli {
namespace {

struct LinkRequest {
  api::Inputs inputs;
  Text host_trace;
  Text et_file;
  Text device_trace;
  Text output_file;
  Number rank;
  Text unused_text;
  bool unused_switch = false;
};

// Each generation of the linker had its own names for the files.
Options options_of(LinkRequest& request) {
  constexpr std::string_view kUnused = "Accepted for old scripts";
  return {{"chakra_host_trace", "FILE", "The host trace", &request.host_trace},
          {"chakra_device_trace", "FILE", "The Kineto trace", &request.device_trace},
          {"output_file", "FILE", "The file to write", &request.output_file, Writes::kYes},
          {"rank", "N", "The rank, if not the one that the Kineto trace names",
           Bounded{&request.rank, 0, INT32_MAX}},
          {"pytorch_et_file", "FILE", "The host trace", &request.host_trace},
          {"et_file", "FILE", "The host trace; the output is then <FILE>_plus.json by default",
           &request.et_file},
          {"kineto_file", "FILE", "The Kineto trace", &request.device_trace},
          {"annotation", "NAME", kUnused, &request.unused_text},
          {"exact_match", "", kUnused, &request.unused_switch},
          {"log_level", "LEVEL", kUnused, &request.unused_text}};
}

std::string required(const Text& file, std::string_view flag) {
  if (!file) throw Error(code::kUsage, fmt::format("--{} is missing", flag));
  return *file;
}

void link_traces(const LinkRequest& request, Session& session) {
  if (!request.inputs.empty())
    throw Error(code::kUsage, fmt::format("`{}` follows no flag", request.inputs[0].name));
  const std::string host =
      required(request.host_trace ? request.host_trace : request.et_file, "chakra_host_trace");
  const std::string device = required(request.device_trace, "chakra_device_trace");
  const std::string output = request.et_file && !request.output_file
                                 ? host.substr(0, host.rfind(".json")) + "_plus.json"
                                 : required(request.output_file, "output_file");
  session.files().note_output(output);
  Linked linked =
      link_recordings(host, device, request.rank, {.progress = session.progress("Reading")});
  session.require(std::move(linked.statistics.warnings));
  replace_file(output, linked.json);
  const std::uint64_t operators =
      linked.statistics[Count::kOperatorsById] + linked.statistics[Count::kOperatorsByOrder];
  const std::uint64_t events =
      linked.statistics[Count::kLaunches] + linked.statistics[Count::kGuessedLaunches];
  session.note(fmt::format("Linked {} and {} in {}", count_of(operators, "operator"),
                           count_of(events, "GPU event"), output));
  session.answer(
      "", Json::object({{"output", output}, {"operators", operators}, {"gpu_events", events}}));
}

}  // namespace

int run_trace_link(const std::vector<std::string>& words) {
  constexpr Command kCommand{
      "chakra_trace_link", "--chakra-host-trace FILE --chakra-device-trace FILE --output-file FILE",
      "Join one rank's host trace and Kineto trace into linked JSON.",
      "`etforge convert` links and converts all ranks at once, and needs no such file.",
      "  chakra_trace_link --rank 0 --chakra-host-trace host.0.json --chakra-device-trace "
      "device.0.json --output-file linked.0.json"};
  return execute_tool(kCommand, link_traces, words);
}

}  // namespace etforge::cli
