#include <fmt/format.h>

#include "etforge/base/output/output_file.h"
#include "etforge/cli/command.h"
#include "etforge/converter/pytorch/recording.h"

namespace etforge::cli {
namespace {

// Each generation of the linker had its own name for it.
std::string file_named(const Arguments& arguments, std::initializer_list<std::string_view> flags) {
  for (const std::string_view flag : flags) {
    if (const std::optional<std::string> file = arguments.text(flag)) return *file;
  }
  throw Error(code::kUsage, fmt::format("--{} is missing", *flags.begin()));
}

bool link_traces(const Arguments& arguments, Console& console) {
  if (!arguments.positional().empty())
    throw Error(code::kUsage, fmt::format("`{}` follows no flag", arguments.positional()[0]));
  const std::string host =
      file_named(arguments, {"chakra_host_trace", "pytorch_et_file", "et_file"});
  const std::string device = file_named(arguments, {"chakra_device_trace", "kineto_file"});
  const std::string output = arguments.has("et_file") && !arguments.has("output_file")
                                 ? host.substr(0, host.rfind(".json")) + "_plus.json"
                                 : file_named(arguments, {"output_file"});
  arguments.files()->note_output(output);
  const std::optional<Rank> rank = arguments.number("rank", 0, INT32_MAX);
  Linked linked = link_recordings(host, device, rank, {.progress = console.progress("Reading")});
  if (!console.report(std::move(linked.statistics.warnings))) return false;
  replace_file(output, linked.json);
  const std::uint64_t operators =
      linked.statistics[Count::kOperatorsById] + linked.statistics[Count::kOperatorsByOrder];
  const std::uint64_t events =
      linked.statistics[Count::kLaunches] + linked.statistics[Count::kGuessedLaunches];
  console.note(fmt::format("Linked {} and {} in {}", count_of(operators, "operator"),
                           count_of(events, "GPU event"), output));
  console.result(
      "", Json::object({{"output", output}, {"operators", operators}, {"gpu_events", events}}));
  return true;
}

}  // namespace

Command trace_link_command() {
  constexpr std::string_view kUnused = "Accepted for old scripts";
  return {"chakra_trace_link",
          "--chakra-host-trace FILE --chakra-device-trace FILE --output-file FILE",
          "Join one rank's host trace and Kineto trace into linked JSON.",
          "`etforge convert` links and converts all ranks at once, and needs no such file.",
          "  chakra_trace_link --rank 0 --chakra-host-trace host.0.json --chakra-device-trace "
          "device.0.json --output-file linked.0.json",
          {{"chakra_host_trace", "FILE", "The host trace"},
           {"chakra_device_trace", "FILE", "The Kineto trace"},
           {"output_file", "FILE", "The file to write", 0, FlagUse::kOutput},
           {"rank", "N", "The rank, if not the one that the Kineto trace names"},
           {"pytorch_et_file", "FILE", "The host trace"},
           {"et_file", "FILE", "The host trace; the output is then <FILE>_plus.json by default"},
           {"kineto_file", "FILE", "The Kineto trace"},
           {"annotation", "NAME", kUnused},
           {"exact_match", "", kUnused},
           {"log_level", "LEVEL", kUnused}},
          link_traces};
}

}  // namespace etforge::cli
