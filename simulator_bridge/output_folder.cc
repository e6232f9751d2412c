#include "etforge/simulator_bridge/output_folder.h"

#include <map>

#include <fmt/format.h>

#include "etforge/simulator_bridge/ns3_files.h"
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
  return rank && *rank < manifest.rank_files &&
         name == rank_file_name(kTracePrefix, static_cast<Rank>(*rank));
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

}  // namespace

Written write_output_folder(const Path& folder, const TraceSet& set, const Platform& platform,
                            Target target, const Origin& origin, const Limits& limits,
                            const Progress& progress) {
  const std::optional<Manifest> earlier = Manifest::read(folder, limits);
  StagedFolder staged(
      folder, [&](const std::string& name) { return earlier && was_written(*earlier, name); });
  const GroupNames groups(set);
  std::map<std::string_view, std::string> files = {{kGroupFileName, groups.file_text()},
                                                   {kAstraSystemFile, platform.astra.system_text},
                                                   {kAstraNetworkFile, platform.astra.network_text},
                                                   {kAstraMemoryFile, platform.astra.memory_text},
                                                   {kRunScript, run_script(set.num_npus())}};
  const auto ns3 =
      platform.wants_ns3_files ? ns3_files(platform.astra) : std::map<std::string, std::string>();
  files.insert(ns3.begin(), ns3.end());
  Manifest manifest{origin.source,
                    origin.parameters,
                    std::string(name_of(target)),
                    set.lowered_from != 0 ? set.lowered_from : set.num_npus(),
                    set.num_npus(),
                    platform.system.to_json(),
                    platform.astra_settings,
                    platform.has_users_astra_files};
  Written written;
  for (const auto& [view, text] : files) {
    const std::string name(view);
    staged.write(name, text, view == kRunScript);
    manifest.checksums[name] = Manifest::checksum(text);
    if (earlier && earlier->is_edited(folder, name, limits) &&
        manifest.is_edited(folder, name, limits)) {
      written.warnings.push_back(keep_edits(folder, name, staged, limits));
    }
  }
  staged.write(std::string(Manifest::kFileName), manifest.text());
  written.bytes = write_rank_files(set, groups, kTracePrefix, staged, progress);
  staged.commit();
  return written;
}

}  // namespace etforge
