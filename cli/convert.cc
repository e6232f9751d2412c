#include <cmath>

#include <fmt/format.h>

#include "etforge/analysis/replay.h"
#include "etforge/cli/command.h"
#include "etforge/cli/conversion_counts.h"
#include "etforge/cli/output.h"
#include "etforge/cli/table.h"

namespace etforge::cli {
namespace {

// Of many ranks, those that the replay gets most wrong.
std::string ranks_text(const ConversionReport& report, const Replay& replay) {
  constexpr std::size_t kMostShown = 16;
  std::vector<std::size_t> shown(report.ranks.size());
  for (std::size_t i = 0; i < shown.size(); ++i) shown[i] = i;
  std::ranges::stable_sort(shown, {},
                           [&](std::size_t i) { return -std::abs(replay.ranks[i].error()); });
  shown.resize(std::min(shown.size(), kMostShown));
  std::ranges::sort(shown);
  Table table("rrrrrrr", "");
  table.add({"rank", "operators", "GPU events", "calls", "measured", "replayed", "off by"});
  for (const std::size_t i : shown) {
    const RecordedRank& rank = report.ranks[i];
    const Replay::Times& times = replay.ranks[i];
    const bool is_known = times.measured > 0 && times.replayed > 0;
    table.add({std::to_string(rank.rank), format_count(rank.operators),
               format_count(rank.gpu_events), format_count(rank.calls),
               times.measured > 0 ? format_time(times.measured) : "-",
               is_known ? format_time(times.replayed) : "-",
               is_known ? fmt::format("{:+.1f}%", 100 * times.error()) : "-"});
  }
  const std::size_t hidden = report.ranks.size() - shown.size();
  return table.text() + (hidden == 0 ? ""
                                     : fmt::format("The other {} are closer; --json lists all.\n",
                                                   count_of(hidden, "rank")));
}

// What a reader must know before holding a prediction against these times.
void note_what_held_it_back(const ConversionReport& report, const Replay& replay,
                            Console& console) {
  constexpr double kNotablyIdle = 0.25;
  const RecordedRank& first = report.ranks[0];
  if (replay.ranks[0].replayed == 0) return;
  if (!replay.note.empty()) console.note(replay.note);
  if (first.gpu_events == 0) {
    console.note("The run has no GPU events, so its times say nothing of the system's.");
  } else if (replay.idle_share > kNotablyIdle) {
    console.note(fmt::format(
        "The GPU of rank {} waited for its host or for other ranks {:.0f}% of the time.",
        first.rank, 100 * replay.idle_share));
  }
}

void add_report(const ConversionReport& report, const Replay& replay, Json& json) {
  add_counts(report, json);
  Json ranks = Json::array();
  for (std::size_t i = 0; i < report.ranks.size(); ++i) {
    const RecordedRank& rank = report.ranks[i];
    Json entry = Json::object({{"rank", rank.rank},
                               {"operators", rank.operators},
                               {"gpu_events", rank.gpu_events},
                               {"calls", rank.calls}});
    if (!rank.host_file.empty()) entry.add("host_file", rank.host_file);
    if (!rank.device_file.empty()) {
      entry.add("device_file", rank.device_file);
      entry.add("start_ns", rank.start);
      entry.add("measured_ns", rank.end - rank.start);
      if (replay.ranks[i].replayed > 0) entry.add("replayed_ns", replay.ranks[i].replayed);
    }
    ranks.push(std::move(entry));
  }
  json.add("ranks", std::move(ranks));
}

bool convert(const Arguments& arguments, Console& console) {
  const FolderOutput output(arguments);
  InputOptions options = input_options(arguments, console);
  options.prefers_recordings = true;
  options.output_folder = output.folder();
  Input input = load_input(arguments, options, console);
  Replay replay;
  std::optional<Json> json =
      output.write(output.prepare(input, options, replay), input, options, console);
  if (!json) return false;
  if (input.conversion) add_report(*input.conversion, replay, *json);
  // Of several shards, the last speaks for all.
  const bool is_last = (*json)["missing_shards"].items().empty();
  if (input.conversion && is_last) note_what_held_it_back(*input.conversion, replay, console);
  console.result(input.conversion && is_last
                     ? counts_text(*input.conversion) + "\n" + ranks_text(*input.conversion, replay)
                     : "",
                 std::move(*json));
  return true;
}

}  // namespace

Command convert_command() {
  return {
      "etforge convert",
      "INPUT... -o DIR",
      "Convert a recorded PyTorch run, and write a folder that ASTRA-sim runs.",
      "INPUT is a folder with the host and Kineto traces of all ranks, or those files themselves.\n"
      "Either kind alone will do, and so will linked JSON, an ASTRA-sim text workload or a "
      "FlexFlow\n"
      "graph. A table says what was matched, repaired, guessed and dropped.",
      "  etforge convert traces/ -o out\n"
      "  etforge convert host.0.json.gz worker0.pt.trace.json --step 12 --target chakra -o out\n"
      "  etforge convert Resnet50_DataParallel.txt --num_npus 64 -o out",
      output_flags(),
      convert};
}

}  // namespace etforge::cli
