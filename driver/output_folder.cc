#include "etforge/driver/output_folder.h"

#include <map>

#include <fmt/format.h>

#include "etforge/base/checksum.h"
#include "etforge/base/file_log.h"
#include "etforge/base/hash.h"
#include "etforge/base/parallel.h"
#include "etforge/simulator_bridge/config/ns3_files.h"
#include "etforge/system/measured_kernels.h"
#include "etforge/trace/io/et_writer.h"
#include "etforge/trace/io/rank_files.h"
#include "etforge/trace/io/set_writer.h"

namespace etforge {
namespace {

using Files = std::map<std::string, std::string>;

Files side_files(const TraceSet& set, const GroupNames& groups, const Platform& platform) {
  Files files = platform.wants_ns3_files ? ns3_files(platform.astra, platform.system) : Files();
  for (const auto& [name, text] : {std::pair(kGroupFileName, groups.file_text()),
                                   {kAstraSystemFile, platform.astra.system_text},
                                   {kAstraNetworkFile, platform.astra.network_text},
                                   {kAstraMemoryFile, platform.astra.memory_text},
                                   {kRunScript, run_script(set.num_npus())}})
    files.emplace(name, text);
  if (const System& system = platform.system; system.kernels)
    files.emplace(MeasuredKernels::kFileName, system.kernels->text(system.device));
  files.insert(platform.astra.named_files.begin(), platform.astra.named_files.end());
  return files;
}

// The durations include slow ranks and jitter, so move those from the system to the parameters.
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

// Hashes the job, so that shards of other commands or of an edited workload are never mixed.
std::uint64_t job_of(const TraceSet& set, const GroupNames& groups, const Manifest& manifest) {
  const std::vector<std::vector<Rank>> classes = set.ranks_by_graph();
  std::vector<std::uint64_t> hashes(classes.size());
  parallel_for(classes.size(), [&](std::size_t i) {
    if (classes[i].empty()) return;
    std::vector<std::string> names;
    groups.names_for(classes[i][0], names);
    hashes[i] =
        checksum_of(RankEncoder(set.graphs[i], set.lowered_from).encode(classes[i][0], names));
    // Two ways to name a peer may agree on the first rank only.
    for (const Peer& peer : set.graphs[i].peers) {
      for (const Rank rank : classes[i]) hashes[i] = mix(hashes[i], peer.of(rank));
    }
  });
  if (set.outline) hashes.push_back(set.outline->identity);
  return mix_text(mix(VectorHash()(hashes), VectorHash()(set.graph_of)), manifest.text());
}

// This file lists the traces in one shard's part.
constexpr std::string_view kPartManifest = "part.json";

class FolderWriter {
 public:
  FolderWriter(const TraceSet& set, const Platform& platform, Manifest manifest,
               const Limits& limits, const Progress& progress, const Portion& portion)
      : set_(set),
        groups_(set),
        files_(side_files(set, groups_, platform)),
        manifest_(std::move(manifest)),
        limits_(limits),
        progress_(progress),
        portion_(portion) {
    for (const auto& [name, text] : files_) manifest_.checksums[name] = Manifest::checksum(text);
  }

  Written write(const Path& folder) && {
    std::optional<ShardParts> parts;
    if (portion_.shard.count > 1 || portion_.shard.first_task)
      parts.emplace(folder, job_of(set_, groups_, manifest_), portion_.shard);
    written_.shard = parts ? parts->shard() : Shard();
    if (written_.shard.count == 1) {
      replace_output(folder, [&](const StagedFolder& staged) { return write_traces(staged); });
      return std::move(written_);
    }
    write_part(parts->own_part());
    written_.missing_shards = parts->join([&](const std::vector<Path>& all) {
      replace_output(folder, [&](const StagedFolder& staged) { return adopt_parts(all, staged); });
    });
    return std::move(written_);
  }

 private:
  RankChecksums write_traces(const StagedFolder& staged) {
    const auto wants = [&](Rank rank) {
      return written_.shard.owns(rank) && (!portion_.ranks || portion_.ranks->contains(rank));
    };
    WrittenRanks traces =
        write_rank_files(set_, groups_, kTracePrefix, staged, progress_, {wants, portion_.gzip});
    written_.bytes = traces.bytes;
    return std::move(traces.checksums);
  }

  void write_part(const Path& folder) {
    const LockedFolder locked(folder, progress_);
    StagedFolder part(locked, [](const std::string&) { return true; }, progress_);
    Json checksums = Json::array();
    for (const auto& [rank, checksum] : write_traces(part))
      checksums.push(Json::array(std::array{rank, checksum}));
    part.write(std::string(kPartManifest), checksums.dump());
    part.commit();
  }

  RankChecksums adopt_parts(const std::vector<Path>& parts, const StagedFolder& staged) const {
    RankChecksums checksums;
    for (const Path& part : parts) {
      const Path list = part / kPartManifest;
      const Json traces = Json::parse(read_text(list, without_log(limits_)), list.string());
      for (const Json& trace : traces.items()) {
        const auto rank = static_cast<Rank>(trace.items().at(0).as_unsigned().value());
        checksums[rank] = static_cast<std::uint32_t>(trace.items().at(1).as_unsigned().value());
        const std::string name = rank_file_name(kTracePrefix, rank) + (portion_.gzip ? ".gz" : "");
        staged.adopt(part / name, name);
      }
    }
    return checksums;
  }

  void replace_output(const Path& folder,
                      const std::function<RankChecksums(const StagedFolder&)>& add_traces) {
    const LockedFolder locked(folder, progress_);
    EarlierOutput earlier(locked, limits_);
    RankChecksums traces;
    if (portion_.ranks) {
      traces = earlier.keep_other_ranks(set_, groups_, *portion_.ranks);
      written_.removed_ranks = earlier.removed_ranks(*portion_.ranks);
    }
    earlier.refuse_replacing_input(portion_.keeps_input && written_.removed_ranks.empty());
    StagedFolder staged(
        locked, [&](const std::string& name) { return earlier.is_outgoing(name); }, progress_);
    for (const auto& [name, text] : files_) {
      if (!earlier.keep_link(name, text)) staged.write(name, text, name == kRunScript);
    }
    staged.check_replaceable(std::string(Manifest::kFileName));
    traces.merge(add_traces(staged));
    manifest_.set_traces(traces);
    written_.has_all_ranks = !manifest_.ranks;
    written_.warnings = earlier.keep_edits(manifest_, staged);
    earlier.carry_over_edits(manifest_);
    staged.write(std::string(Manifest::kFileName), manifest_.text());
    staged.commit();
  }

  const TraceSet& set_;
  GroupNames groups_;
  Files files_;
  Manifest manifest_;
  const Limits& limits_;
  const Progress& progress_;
  const Portion& portion_;
  Written written_;
};

}  // namespace

Written write_output_folder(const Path& folder, const TraceSet& set, const Platform& platform,
                            Target target, const Origin& origin, const Limits& limits,
                            const Progress& progress, const Portion& portion) {
  Manifest manifest{.source = origin.source,
                    .parameters = origin.parameters,
                    .target = std::string(name_of(target)),
                    .num_npus = set.working_npus(),
                    .rank_files = set.num_npus(),
                    .astra_settings = platform.astra_settings,
                    .has_users_astra_files = platform.has_users_astra_files,
                    .ranks = portion.ranks,
                    .is_gzipped = portion.gzip,
                    .passes_unknown = platform.astra.passes_unknown};
  set_system(platform.system, manifest);
  return FolderWriter(set, platform, std::move(manifest), limits, progress, portion).write(folder);
}

}  // namespace etforge
