#include <array>

#include <fmt/format.h>

#include "etforge/analysis/timeline.h"
#include "etforge/base/output/output_file.h"
#include "etforge/cli/command.h"

namespace etforge::cli {
namespace {

bool convert_log(const Arguments& arguments, Console& console) {
  const auto [input, output] = arguments.old_file_names();
  const double megahertz = arguments.megahertz("npu_frequency").value_or(1000);
  constexpr std::array<double, 2> kUsualMegahertz = {10, 1e5};
  if (megahertz < kUsualMegahertz[0] || megahertz > kUsualMegahertz[1])
    console.note(fmt::format(
        "note: --npu_frequency is taken as {} MHz; give a unit, as in 1.5GHz, for another",
        megahertz));
  const std::optional<std::uint64_t> num_npus = arguments.number("num_npus", 1, INT32_MAX);
  constexpr std::uint64_t kLargestLog = std::uint64_t{4} << 30U;
  const Limits limits{.max_bytes = arguments.number("max_bytes", 1).value_or(kLargestLog)};
  LogTimeline timeline = timeline_of_log(read_text(input, limits), input, megahertz, num_npus);
  if (!console.report(std::move(timeline.warnings))) return false;
  replace_file(output, timeline.text);
  console.note(fmt::format("Wrote {} to {}", count_of(timeline.nodes, "node"), output));
  console.result("", Json::object({{"output", output}, {"nodes", timeline.nodes}}));
  return true;
}

}  // namespace

Command timeline_visualizer_command() {
  return {"timeline_visualizer",
          "--input_filename LOG --output_filename JSON",
          "Turn ASTRA-sim's log into a timeline for Perfetto.",
          "LOG is log/log.log of a run with \"trace-enabled\": 1, or the CSV of earlier versions.",
          "  timeline_visualizer --input_filename log/log.log --output_filename step.json "
          "--npu_frequency 1GHz",
          {{"input_filename", "LOG", "The log to read"},
           {"output_filename", "JSON", "The timeline to write", 0, FlagUse::kOutput},
           {"npu_frequency", "MHZ",
            "Cycles a microsecond, or such as 1.5GHz (default: 1GHz, as today's ASTRA-sim counts)"},
           {"num_npus", "N", "Refuse a log that names further NPUs"},
           {"log_filename", "FILE", "Accepted for old scripts; messages go to standard error"},
           {"max_bytes", "N", "Limit on the size of the log"}},
          convert_log};
}

}  // namespace etforge::cli
