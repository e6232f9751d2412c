#include "etforge/simulator_bridge/runner/astra_runner.h"

#include <fmt/format.h>
#include <unistd.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/base/json.h"
#include "etforge/base/output/output_file.h"
#include "etforge/base/process.h"
#include "etforge/simulator_bridge/runner/astra_log.h"
#include "etforge/simulator_bridge/runner/run_script.h"
#include "etforge/trace/node_sources.h"

namespace etforge {
namespace {

// ASTRA-sim's usual log rotates, and so loses the start of a long run.
std::string logging_settings(const Path& log) {
  return fmt::format(
      "[[sink]]\nname = \"nodes\"\ntype = \"basic_file_sink_mt\"\nfilename = {}\ntruncate = "
      "true\n\n"
      "[[logger]]\nname = \"workload\"\nsinks = [\"nodes\"]\nlevel = \"debug\"\n"
      "flush_level = \"info\"\n",
      json_quote(log.string()));
}

[[noreturn]] void fail(std::string message, std::string_view output, Rank num_npus,
                       std::string hint) {
  Diagnostic failure{code::kAstraFailed, std::move(message), std::move(hint)};
  for (Rank rank = 0; rank < num_npus; ++rank) {
    if (output.find(fmt::format("sys[{}] finished", rank)) == std::string_view::npos)
      failure.ranks.push_back(rank);
  }
  if (!failure.ranks.empty())
    failure.notes.push_back("ranks without a `finished` line: " + format_ranks(failure.ranks));
  constexpr std::size_t kMostNotes = 5;
  constexpr std::size_t kLongestNote = 200;
  while (!output.empty() && failure.notes.size() < kMostNotes) {
    const std::string_view line = output.substr(0, output.find('\n'));
    output.remove_prefix(std::min(line.size() + 1, output.size()));
    const bool is_routine =
        line.find("[info]") != std::string_view::npos || line.starts_with("error: ");
    if (!is_routine && !line.empty())
      failure.notes.push_back("it said: " + std::string(line.substr(0, kLongestNote)));
  }
  throw Error(std::move(failure));
}

}  // namespace

void AstraProgram::check() const {
  if (path.find('/') != std::string::npos && (!is_file(path) || ::access(path.c_str(), X_OK) != 0))
    throw Error(code::kAstraFailed, fmt::format("{} is no executable file", path),
                "name ASTRA-sim's with --astra_sim PATH or $ASTRA_SIM");
}

Timetable run_astra_sim(const AstraProgram& program, const Path& folder, const Matching& matching,
                        const Progress& progress) {
  const TemporaryFolder scratch;
  const Path log = scratch.path() / "nodes.log";
  const Path output = scratch.path() / "output";
  const Path logging = scratch.path() / "logging.toml";
  write_file(logging, logging_settings(log), logging);

  const ProgramEnd end =
      run_program({"env", "ASTRA_SIM=" + program.path, "TMPDIR=" + scratch.path().string(), "sh",
                   (folder / kRunScript).string(), "--logging-configuration=" + logging.string(),
                   "--logging-folder=" + (scratch.path() / "log").string()},
                  output, program.timeout, progress);
  if (end == ProgramEnd::kNotStarted)
    throw Error(code::kAstraFailed, "cannot start ASTRA-sim: `env` is not on the PATH");
  Timetable times(matching.classes());
  const Limits any_size{.max_bytes = INT64_MAX};
  if (end == ProgramEnd::kTimedOut)
    fail(fmt::format("ASTRA-sim did not finish within --timeout, {}", format_time(program.timeout)),
         read_bytes(output, any_size), times.size(), "give it longer, or use --engine astra-model");
  if (end == ProgramEnd::kFailed)
    fail("ASTRA-sim did not finish every rank", read_bytes(output, any_size), times.size(),
         "the verifier foresaw no fault beyond what it reported above; keep the folder with -o DIR "
         "to look into it");

  for (ClassIndex rank_class = 0; rank_class < times.size(); ++rank_class)
    times[rank_class].resize(matching.graph(rank_class).size());
  read_astra_log(
      is_file(log) ? read_bytes(log, any_size) : "", "ASTRA-sim's log", [&](const LogEvent& event) {
        const NodeIndex index =
            event.rank < times.size() ? matching.graph(event.rank).find(event.node) : kNoNode;
        if (index != kNoNode)
          (event.is_issue ? times[event.rank][index].start : times[event.rank][index].end) =
              static_cast<Nanoseconds>(event.tick);
      });
  for (ClassIndex rank_class = 0; rank_class < times.size(); ++rank_class) {
    for (NodeIndex index = 0; index < times[rank_class].size(); ++index) {
      if (times[rank_class][index].start != NodeTimes::kNever &&
          times[rank_class][index].end != NodeTimes::kNever)
        continue;
      throw Error(
          about_node(matching.set(), matching.first_rank(rank_class), index,
                     {code::kAstraFailed,
                      fmt::format("ASTRA-sim says that rank {} finished, but its log lacks {}",
                                  rank_class, describe_node(matching.graph(rank_class), index))}));
    }
  }
  return times;
}

}  // namespace etforge
