#include <array>

#include <fmt/format.h>

#include "etforge/analysis/timeline.h"
#include "etforge/base/output/output_file.h"
#include "etforge/cli/chakra_tools/tool.h"

namespace etforge::cli {
namespace {

struct LogRequest : FileRequest {
  Text npu_frequency;
  Number num_npus;
  Text log_filename;
  Number max_bytes;
};

Options options_of(LogRequest& request) {
  return {
      {"input_filename", "LOG", "The log to read", &request.input_filename},
      {"output_filename", "JSON", "The timeline to write", &request.output_filename, Writes::kYes},
      {"npu_frequency", "MHZ",
       "Cycles a microsecond, or such as 1.5GHz (default: 1GHz, as today's ASTRA-sim counts)",
       &request.npu_frequency},
      {"num_npus", "N", "Refuse a log that names further NPUs",
       Bounded{&request.num_npus, 1, INT32_MAX}},
      {"log_filename", "FILE", "Accepted for old scripts; messages go to standard error",
       &request.log_filename},
      {"max_bytes", "N", "Limit on the size of the log", Bounded{&request.max_bytes, 1}}};
}

void convert_log(const LogRequest& request, Session& session) {
  const auto [input, output] = request.file_names();
  const double megahertz = megahertz_of(request.npu_frequency.value_or("1GHz"));
  constexpr std::array<double, 2> kUsualMegahertz = {10, 1e5};
  if (megahertz < kUsualMegahertz[0] || megahertz > kUsualMegahertz[1])
    session.note(fmt::format(
        "note: --npu_frequency is taken as {} MHz; give a unit, as in 1.5GHz, for another",
        megahertz));

  constexpr std::uint64_t kLargestLog = std::uint64_t{4} << 30U;
  const Limits limits{.max_bytes = request.max_bytes.value_or(kLargestLog)};
  LogTimeline timeline =
      timeline_of_log(read_text(input, limits), input, megahertz, request.num_npus);
  session.require(std::move(timeline.warnings));
  replace_file(output, timeline.text);
  session.note(fmt::format("Wrote {} to {}", count_of(timeline.nodes, "node"), output));
  session.answer("", Json::object({{"output", output}, {"nodes", timeline.nodes}}));
}

}  // namespace

int run_timeline_visualizer(const std::vector<std::string>& words) {
  constexpr Command kCommand{
      "timeline_visualizer", "--input_filename LOG --output_filename JSON",
      "Turn ASTRA-sim's log into a timeline for Perfetto.",
      "LOG is log/log.log of a run with \"trace-enabled\": 1, or the CSV of earlier versions.",
      "  timeline_visualizer --input_filename log/log.log --output_filename step.json "
      "--npu_frequency 1GHz"};
  return execute_tool(kCommand, convert_log, words);
}

}  // namespace etforge::cli
