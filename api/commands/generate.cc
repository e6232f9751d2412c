#include <fmt/format.h>

#include "etforge/api/commands/folder_output.h"
#include "etforge/api/commands/scenario.h"
#include "etforge/api/scenario_file.h"
#include "etforge/api/text/conversion_text.h"

namespace etforge::api {
namespace {

// What a reader must know before holding a prediction against these times.
void note_what_held_it_back(const ConversionReport& report, const Replay& replay,
                            Session& session) {
  constexpr double kNotablyIdle = 0.25;
  const RecordedRank& first = report.ranks[0];
  if (replay.ranks[0].replayed == 0) return;
  if (!replay.note.empty()) session.note(replay.note);
  if (first.gpu_events == 0) {
    session.note("The run has no GPU events, so its times say nothing of the system's.");
  } else if (replay.idle_share > kNotablyIdle) {
    session.note(fmt::format(
        "The GPU of rank {} waited for its host or for other ranks {:.0f}% of the time.",
        first.rank, 100 * replay.idle_share));
  }
}

void add_counts(const ConversionReport& report, Json& json) {
  for (unsigned first = 0, i = 0; first < kCounts; first = i) {
    const Treatment treatment = info_of(static_cast<Count>(first)).treatment;
    Json counts = Json::object();
    for (; i < kCounts && info_of(static_cast<Count>(i)).treatment == treatment; ++i)
      counts.add(std::string(info_of(static_cast<Count>(i)).key), report.statistics.counts[i]);
    json.add(std::string(name_of(treatment)), std::move(counts));
  }
  if (report.statistics.unknown_work_share > 0)
    json.add("unknown_work_share", report.statistics.unknown_work_share);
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

void run_generate(const FolderRequest& request, Session& session) {
  const FolderOutput output(request);
  Replay replay;
  if (ScenarioFile::is_named_by(request.inputs, session.limits())) {
    auto [input, options] = joined_scenario(request.inputs[0].name, request.job, session);
    session.answer("", output.write(input, options, replay, session));
    return;
  }
  InputOptions options = input_options(request.job, session);
  options.output_folder = output.folder();
  options.allows_outline = options.what_if.is_empty();
  Input input = load_input(request.inputs, options, session);
  session.answer("", output.write(input, options, replay, session));
}

void run_convert(const FolderRequest& request, Session& session) {
  const FolderOutput output(request);
  InputOptions options = input_options(request.job, session);
  options.prefers_recordings = true;
  options.output_folder = output.folder();
  Input input = load_input(request.inputs, options, session);
  Replay replay;
  Json values = output.write(input, options, replay, session);
  if (input.conversion) add_report(*input.conversion, replay, values);
  std::string text;
  // Of several shards, the last speaks for all.
  if (input.conversion && values["missing_shards"].items().empty()) {
    note_what_held_it_back(*input.conversion, replay, session);
    text = conversion_text(*input.conversion, replay);
  }
  session.answer(std::move(text), std::move(values));
}

}  // namespace

Result generate(const FolderRequest& request, const Context& context) {
  return Session::run(request, context, run_generate);
}

Result convert(const FolderRequest& request, const Context& context) {
  return Session::run(request, context, run_convert);
}

}  // namespace etforge::api
