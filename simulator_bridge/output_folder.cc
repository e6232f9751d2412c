#include "etforge/simulator_bridge/output_folder.h"

#include <map>

#include <fmt/format.h>

#include "etforge/base/hash.h"
#include "etforge/base/parallel.h"
#include "etforge/simulator_bridge/ns3_files.h"
#include "etforge/trace/et_writer.h"
#include "etforge/trace/rank_files.h"
#include "etforge/trace/set_writer.h"

namespace etforge {
namespace {

// It changes into its folder because ASTRA-sim ignores a group file whose path contains "empty",
// and raises the limit on open files because ASTRA-sim keeps one open for each rank.
constexpr std::string_view kScript = R"script(#!/bin/sh
# Runs these traces in ASTRA-sim, and fails unless every rank finished: ASTRA-sim's own exit status
# is 0 even when it stalls. Set ASTRA_SIM to its analytical executable. Arguments are passed on.
set -eu
ranks=@RANKS@

simulator=${ASTRA_SIM:?set it to the ASTRA-sim executable}
case $simulator in
  /*) ;;
  */*) simulator=$PWD/$simulator ;;
esac
cd -- "$(dirname -- "$0")"
if [ "$(ls | grep -c '^workload\.[0-9]*\.et$')" -lt "$ranks" ]; then
  echo "error: ASTRA-sim needs a plain workload.<rank>.et for each of $ranks ranks; gunzip any that are packed" >&2
  exit 1
fi
ulimit -n "$(ulimit -H -n)" 2>/dev/null || true

output=$(mktemp)
trap 'rm -f "$output"' EXIT
{
  "$simulator" \
    --workload-configuration=workload \
    --system-configuration=system.json \
    --network-configuration=network.yml \
    --remote-memory-configuration=remote_memory.json \
    --comm-group-configuration=comm_group.json \
    "$@" 2>&1 || echo "ASTRA-sim exited with status $?"
} | tee "$output"

finished=$(grep -o 'sys\[[0-9]*\] finished' "$output" | sort -u | wc -l)
if [ "$finished" -ne "$ranks" ]; then
  echo "error: only $finished of $ranks ranks finished; 'etforge verify --target astra-sim' may say why" >&2
  exit 1
fi
# On a network of one dimension it may crash (134, 139) while freeing its groups, after its results.
if grep -E '\[critical\]|^ASTRA-sim exited' "$output" | grep -q -v -E 'status (134|139)$'; then
  echo "error: ASTRA-sim reported a fault" >&2
  exit 1
fi
echo "All $ranks ranks finished."
sed -n 's/.*sys\[[0-9]*\] finished, \([0-9]*\) cycles.*/\1/p' "$output" | sort -n | tail -n 1 |
  LC_ALL=C awk '{ printf "The last one took %.3f ms.\n", $1 / 1e6 }'
)script";

std::string run_script(Rank ranks) {
  constexpr std::string_view kPlace = "@RANKS@";
  std::string script(kScript);
  return script.replace(script.find(kPlace), kPlace.size(), std::to_string(ranks));
}

bool was_written(const Manifest& manifest, const std::string& name) {
  if (name == Manifest::kFileName || manifest.checksums.contains(name)) return true;
  if (!name.starts_with(kTracePrefix) || name.size() <= kTracePrefix.size()) return false;
  const std::string_view rest = std::string_view(name).substr(kTracePrefix.size() + 1);
  const std::optional<std::uint64_t> rank = parse_unsigned(rest.substr(0, rest.find('.')));
  // A packed trace is still ours once the user has unpacked it.
  const std::string plain = rank_file_name(kTracePrefix, static_cast<Rank>(rank.value_or(0)));
  return rank && *rank < manifest.rank_files &&
         (name == plain || (manifest.is_gzipped && name == plain + ".gz")) &&
         (!manifest.ranks || manifest.ranks->contains(*rank));
}

// The user's changes to a file that is about to be replaced are kept under another name.
Diagnostic keep_edits(const Path& folder, const std::string& name, const StagedFolder& staged,
                      const Limits& limits) {
  std::string kept = name + ".edited";
  for (int number = 2; is_file(folder / kept); ++number)
    kept = fmt::format("{}.edited.{}", name, number);
  staged.write(kept, read_bytes(folder / name, limits));
  return as_warning(
      {code::kEditedFile,
       fmt::format("{} had been edited; that version is now {}", (folder / name).string(), kept),
       "to generate with edited ASTRA-sim files, name their folder with --system"});
}

using Files = std::map<std::string, std::string>;

Files side_files(const TraceSet& set, const GroupNames& groups, const Platform& platform) {
  Files files = platform.wants_ns3_files ? ns3_files(platform.astra) : Files();
  for (const auto& [name, text] : {std::pair(kGroupFileName, groups.file_text()),
                                   {kAstraSystemFile, platform.astra.system_text},
                                   {kAstraNetworkFile, platform.astra.network_text},
                                   {kAstraMemoryFile, platform.astra.memory_text},
                                   {kRunScript, run_script(set.num_npus())}})
    files.emplace(name, text);
  return files;
}

// The durations already hold slow ranks and jitter, so those move from the system to the
// parameters.
void set_system(System system, Manifest& manifest) {
  for (const Imperfections::Entry& entry : system.imperfections.slow_ranks)
    manifest.parameters.emplace_back("system.slow_ranks." + entry.ranks.text,
                                     fmt::format("{}%", entry.percent));
  for (const char* key : {"jitter", "seed"}) {
    if (system.imperfections.jitter > 0)
      manifest.parameters.emplace_back(fmt::format("system.{}", key), system.get(key));
  }
  system.imperfections = {.slow_links = system.imperfections.slow_links};
  manifest.system = system.to_json();
}

// Shards of other commands, or of a workload that was edited meanwhile, must not be mixed.
std::uint64_t job_of(const TraceSet& set, const GroupNames& groups, const Manifest& manifest) {
  const std::vector<std::vector<Rank>> classes = set.ranks_by_graph();
  std::vector<std::uint64_t> hashes(classes.size());
  parallel_for(classes.size(), [&](std::size_t i) {
    if (classes[i].empty()) return;
    std::vector<std::string> names;
    groups.names_for(classes[i][0], names);
    hashes[i] = std::hash<std::string_view>()(
        RankEncoder(set.graphs[i], set.lowered_from).encode(classes[i][0], names));
    // Two ways to name a peer may agree on the first rank only.
    for (const Peer& peer : set.graphs[i].peers) {
      for (const Rank rank : classes[i]) hashes[i] = mix(hashes[i], peer.of(rank));
    }
  });
  return mix_text(mix(VectorHash()(hashes), VectorHash()(set.graph_of)), manifest.text());
}

}  // namespace

Written write_output_folder(const Path& folder, const TraceSet& set, const Platform& platform,
                            Target target, const Origin& origin, const Limits& limits,
                            const Progress& progress, const Portion& portion) {
  const GroupNames groups(set);
  const Files files = side_files(set, groups, platform);
  Manifest manifest{.source = origin.source,
                    .parameters = origin.parameters,
                    .target = std::string(name_of(target)),
                    .num_npus = set.working_npus(),
                    .rank_files = set.num_npus(),
                    .astra_settings = platform.astra_settings,
                    .has_users_astra_files = platform.has_users_astra_files,
                    .ranks = portion.ranks,
                    .is_gzipped = portion.gzip};
  set_system(platform.system, manifest);
  for (const auto& [name, text] : files) manifest.checksums[name] = Manifest::checksum(text);

  Written written;
  const auto write_traces = [&](const StagedFolder& staged) {
    const auto wants = [&](Rank rank) {
      return portion.shard.owns(rank) && (!portion.ranks || portion.ranks->contains(rank));
    };
    written.bytes =
        write_rank_files(set, groups, kTracePrefix, staged, progress, {wants, portion.gzip});
  };
  const auto write_folder = [&](const ShardParts::AddFiles& add_traces) {
    const std::optional<Manifest> earlier = Manifest::read(folder, limits);
    StagedFolder staged(
        folder, [&](const std::string& name) { return earlier && was_written(*earlier, name); },
        progress);
    for (const auto& [name, text] : files) {
      staged.write(name, text, name == kRunScript);
      if (earlier && earlier->is_edited(folder, name, limits) &&
          manifest.is_edited(folder, name, limits))
        written.warnings.push_back(keep_edits(folder, name, staged, limits));
    }
    staged.write(std::string(Manifest::kFileName), manifest.text());
    add_traces(staged);
    staged.commit();
  };
  if (portion.shard.count == 1) {
    write_folder(write_traces);
    return written;
  }
  const ShardParts parts(folder, job_of(set, groups, manifest), portion.shard);
  {
    StagedFolder part(parts.own_part(), [](const std::string&) { return true; }, progress);
    write_traces(part);
    part.commit();
  }
  written.missing_shards = parts.join(write_folder);
  return written;
}

}  // namespace etforge
