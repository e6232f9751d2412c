#include "etforge/cli/output.h"

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/base/parallel.h"
#include "etforge/cli/shard_flag.h"

namespace etforge::cli {

Flags output_flags() {
  return with_input_flags(
      {{"output", "DIR", "The folder to write; earlier output in it is replaced", 'o',
        FlagUse::kOutput},
       {"target", "TARGET", "astra-sim (default), or chakra to keep every node as it is"},
       {"ns3", "", "Also write the files of ASTRA-sim's ns-3 back end"},
       {"gzip", "", "Pack the traces"},
       {"ranks", "0,8-11", "Write only these ranks' traces"},
       kShardFlag});
}

FolderOutput::FolderOutput(const Arguments& arguments)
    : folder_(arguments.text("output").value_or("")),
      target_(target_of(arguments, Target::kAstraSim)),
      wants_ns3_files_(arguments.has("ns3")),
      portion_{ranks_of(arguments, "ranks"), arguments.has("gzip"), shard_of(arguments)} {
  if (folder_.empty())
    throw Error(code::kUsage, "no output folder was given", "name one with -o DIR");
}

Prepared FolderOutput::prepare(Input& input, const InputOptions& options, Replay& replay) const {
  const Platform platform = input.platform();
  // Expanded transfers no longer have their recorded times.
  const bool replays = input.conversion && !input.is_expanded();
  if (input.conversion) replay.ranks.resize(input.conversion->ranks.size());
  TraceSet copy = replays ? input.set : TraceSet();
  Prepared prepared;
  parallel_for(replays ? 2 : 1, [&](std::size_t task) {
    if (task == 0) {
      prepared = etforge::prepare(std::move(input.set), platform, target_, options.folding());
    } else {
      replay = replay_recording(std::move(copy), *input.conversion, platform, options.folding());
    }
  });
  if (replays && target_ == Target::kAstraSim && !has_errors(prepared.findings))
    replay_lowered(prepared.set, *input.conversion, platform, options.folding(), replay);
  append(prepared.findings, replay.warnings);
  return prepared;
}

std::optional<Json> FolderOutput::write(Prepared prepared, const Input& input,
                                        const InputOptions& options, Console& console) const {
  const bool has_repairs =
      std::ranges::count(prepared.findings, code::kDroppedDependency, &Diagnostic::code) > 0;
  if (!console.report(std::move(prepared.findings))) return std::nullopt;
  check_ranks(portion_.ranks, "ranks", input.num_npus());
  Platform platform = input.platform();
  platform.wants_ns3_files = wants_ns3_files_;
  Portion portion = portion_;
  portion.keeps_input = input.keeps_stored_traces(platform) && !has_repairs;
  const InterruptScope interrupts;
  Written written = write_output_folder(folder_, prepared.set, platform, target_, input.origin,
                                        options.limits, console.progress("Writing"), portion);
  // The folder is written, so these cannot fail the command any more.
  console.set_mode({console.mode().json, console.mode().quiet, false});
  console.report(std::move(written.warnings));

  const Shape shape = platform.system.shape();
  const Total nodes = prepared.set.total_nodes();
  if (written.shard.count > 1) {
    console.note(fmt::format(
        "Wrote shard {} of {} ({}) for {}; {}", written.shard.index, written.shard.count,
        format_bytes(written.bytes), folder_,
        written.missing_shards.empty()
            ? "all are done"
            : "it appears once these have ended too: " + format_ranks(written.missing_shards)));
  } else {
    console.note(fmt::format(
        "Wrote {} ({}) {} {} to {}\nSystem: {}, shape {}",
        portion_.ranks ? "ranks " + portion_.ranks->text : count_of(nodes, "node"),
        format_bytes(written.bytes), portion_.ranks ? "of" : "for",
        count_of(input.num_npus(), "NPU"), folder_, platform.system.name, shape.to_string()));
  }
  if (!written.removed_ranks.empty())
    console.note(fmt::format("Removed the traces of rank{} {}, which were of another job",
                             written.removed_ranks.size() == 1 ? "" : "s",
                             format_ranks(written.removed_ranks)));
  if (target_ == Target::kAstraSim && written.missing_shards.empty() && !portion_.gzip &&
      (!portion_.ranks || written.has_all_ranks))
    console.note("Run it with: ASTRA_SIM=<executable> " +
                 shell_word((Path(folder_) / kRunScript).string()));
  Json json = Json::object({{"output", folder_},
                            {"target", name_of(target_)},
                            {"num_npus", input.num_npus()},
                            {"dims", Json::array(shape.sizes)},
                            {"classes", prepared.set.graphs.size()},
                            {"nodes", nodes},
                            {"bytes", written.bytes}});
  if (!written.removed_ranks.empty()) json.add("removed_ranks", Json::array(written.removed_ranks));
  if (written.shard.count > 1) json.add("missing_shards", Json::array(written.missing_shards));
  return json;
}

}  // namespace etforge::cli
