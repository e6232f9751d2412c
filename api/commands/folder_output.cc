#include "etforge/api/commands/folder_output.h"

#include <fmt/format.h>

#include "etforge/api/shard_option.h"
#include "etforge/base/diagnostic_text.h"
#include "etforge/base/parallel.h"
#include "etforge/driver/ns3_limits.h"
#include "etforge/simulator_bridge/config/ns3_files.h"

namespace etforge::api {

Options options_of(FolderRequest& request) {
  return joined({{{"output", "DIR", "The folder to write; earlier output in it is replaced",
                   &request.output, Writes::kYes, 'o'},
                  {"target", "TARGET", "astra-sim (default), or chakra to keep every node as it is",
                   &request.target},
                  {"ns3", "", "Also write the files of ASTRA-sim's ns-3 back end", &request.ns3},
                  {"gzip", "", "Pack the traces", &request.gzip},
                  {"ranks", "0,8-11", "Write only these ranks' traces", &request.ranks},
                  shard_option(request.shard)},
                 what_if_options(request.job),
                 options_of(request.job)});
}

FolderOutput::FolderOutput(const FolderRequest& request)
    : folder_(request.output.value_or("")),
      target_(target_of(request.target, Target::kAstraSim)),
      wants_ns3_files_(request.ns3),
      portion_{ranks_of(request.ranks, "ranks"), request.gzip, shard_of(request.shard)} {
  if (folder_.empty())
    throw Error(code::kUsage, "no output folder was given", "name one with -o DIR");
}

Prepared FolderOutput::prepare(Input& input, const Platform& platform, const InputOptions& options,
                               Replay& replay) const {
  // Expanded or edited nodes no longer have their recorded times.
  const bool is_edited = !options.what_if.is_empty();
  const bool replays = input.conversion && !input.is_expanded() && !is_edited;
  Diagnostics repairs;
  if (is_edited) {
    repairs = restore_source(input.set, options.folding());
    if (has_errors(repairs)) return {.findings = std::move(repairs)};
    options.what_if.apply_for_good(input.set, platform.system);
    input.origin.parameters.emplace_back("what_if", options.what_if.text());
  }
  if (input.conversion) replay.ranks.resize(input.conversion->ranks.size());
  TraceSet copy = replays ? input.set : TraceSet();
  Prepared prepared;
  parallel_for(replays ? 2 : 1, [&](std::size_t task) {
    if (task == 0) {
      prepared = etforge::prepare(std::move(input.set), platform, target_, options.folding(),
                                  options.allows_outline && !input.conversion);
    } else {
      replay = replay_recording(std::move(copy), *input.conversion, platform, options.folding());
    }
  });
  if (replays && target_ == Target::kAstraSim && !has_errors(prepared.findings))
    replay_lowered(prepared.set, *input.conversion, platform, options.folding(), replay);
  append(prepared.findings, std::move(repairs));
  append(prepared.findings, replay.warnings);
  return prepared;
}

void FolderOutput::note_written(const Written& written, const Prepared& prepared,
                                const Input& input, const System& system, Session& session) const {
  if (written.shard.count > 1) {
    session.note(fmt::format(
        "Wrote shard {} of {} ({}) for {}; {}", written.shard.index, written.shard.count,
        format_bytes(written.bytes), folder_,
        written.missing_shards.empty()
            ? "all are done"
            : "it appears once these have ended too: " + format_ranks(written.missing_shards)));
  } else {
    session.note(fmt::format("Wrote {} ({}) {} {} to {}\nSystem: {}, shape {}",
                             portion_.ranks ? "ranks " + portion_.ranks->text
                                            : count_of(prepared.set.total_nodes(), "node"),
                             format_bytes(written.bytes), portion_.ranks ? "of" : "for",
                             count_of(input.num_npus(), "NPU"), folder_, system.name,
                             system.shape().to_string()));
  }
  if (!written.removed_ranks.empty())
    session.note(fmt::format("Removed the traces of rank{} {}, which were of another job",
                             written.removed_ranks.size() == 1 ? "" : "s",
                             format_ranks(written.removed_ranks)));
  if (target_ == Target::kAstraSim && written.missing_shards.empty() && !portion_.gzip &&
      (!portion_.ranks || written.has_all_ranks))
    session.note("Run it with: ASTRA_SIM=<executable> " +
                 shell_word((Path(folder_) / kRunScript).string()) +
                 (wants_ns3_files_ ? kNs3Flags : ""));
}

Json FolderOutput::write(Input& input, const InputOptions& options, Replay& replay,
                         Session& session) const {
  Platform platform = input.platform();
  options.what_if.apply(platform.system);
  if (wants_ns3_files_) use_ns3(input.set, platform);
  Prepared prepared = prepare(input, platform, options, replay);
  const bool has_repairs =
      std::ranges::count(prepared.findings, code::kDroppedDependency, &Diagnostic::code) > 0;
  session.require(std::move(prepared.findings));
  check_ranks(portion_.ranks, "ranks", input.num_npus());
  if (wants_ns3_files_) check_ns3_sizes(prepared.set, platform);
  Portion portion = portion_;
  portion.keeps_input =
      input.keeps_stored_traces(platform) && !has_repairs && options.what_if.is_empty();
  const Session::Writing writing(session);
  Written written = write_output_folder(folder_, prepared.set, platform, target_, input.origin,
                                        options.limits, session.progress("Writing"), portion);
  session.report_after_writing(std::move(written.warnings));
  note_written(written, prepared, input, platform.system, session);

  Json json = Json::object(
      {{"output", folder_},
       {"target", name_of(target_)},
       {"num_npus", input.num_npus()},
       {"dims", Json::array(platform.system.shape().sizes)},
       {"classes", prepared.set.outline ? prepared.set.num_npus() : prepared.set.graphs.size()},
       {"nodes", prepared.set.total_nodes()},
       {"bytes", written.bytes}});
  if (!written.removed_ranks.empty()) json.add("removed_ranks", Json::array(written.removed_ranks));
  if (written.shard.count > 1) json.add("missing_shards", Json::array(written.missing_shards));
  return json;
}

}  // namespace etforge::api
