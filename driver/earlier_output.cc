#include "etforge/driver/earlier_output.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/checksum.h"
#include "etforge/base/file_log.h"
#include "etforge/base/parallel.h"
#include "etforge/simulator_bridge/config/astra_config.h"
#include "etforge/trace/io/rank_files.h"

namespace etforge {

namespace fs = std::filesystem;

EarlierOutput::EarlierOutput(const LockedFolder& folder, const Limits& limits)
    : folder_(folder),
      limits_(limits),
      manifest_(Manifest::read(folder.shown(), without_log(limits))) {
  if (manifest_) traces_ = manifest_->checksums_by_rank();
}

// A trace is still ours once the user has packed or unpacked it.
std::optional<Rank> EarlierOutput::rank_of(const std::string& name) const {
  if (!manifest_ || !has_trace_suffix(name)) return std::nullopt;
  const Rank rank = single_rank_file(name).by_rank.begin()->first;
  const std::string plain = rank_file_name(kTracePrefix, rank);
  const bool was_written = rank < manifest_->rank_files &&
                           (name == plain || name == plain + ".gz") &&
                           (!manifest_->ranks || manifest_->ranks->contains(rank));
  return was_written ? std::optional(rank) : std::nullopt;
}

bool EarlierOutput::is_outgoing(const std::string& name) const {
  if (const std::optional<Rank> rank = rank_of(name)) return !kept_ranks_.contains(*rank);
  return manifest_ && !kept_links_.contains(name) &&
         (name == Manifest::kFileName || manifest_->checksums.contains(name));
}

void EarlierOutput::refuse_replacing_input(bool keeps_input) const {
  if (!manifest_ || !limits_.files) return;
  bool has_read_traces = false;
  bool has_read_groups = false;
  for (const Path& file : limits_.files->files_read()) {
    std::error_code ignored;
    const Path real = fs::canonical(file, ignored);
    const std::string name = real.filename().string();
    if (real.parent_path() != folder_.path() || !is_outgoing(name)) continue;
    has_read_traces = has_read_traces || rank_of(name);
    has_read_groups = has_read_groups || name == kGroupFileName;
  }
  if (has_read_traces ? keeps_input : !has_read_groups) return;
  throw Error(code::kForeignFile,
              fmt::format("{} holds {} that this run reads, which could not be had back from what "
                          "it would write there",
                          folder_.shown().string(), has_read_traces ? "the traces" : "the groups"),
              "write to another folder");
}

RankChecksums EarlierOutput::keep_other_ranks(const TraceSet& set, const GroupNames& groups,
                                              const RankSet& written) {
  if (!manifest_ || manifest_->rank_files != set.num_npus()) return {};
  RankChecksums own = rank_checksums(
      set, groups, [&](Rank rank) { return !written.contains(rank) && traces_.contains(rank); });
  // If one trace differs, they all belong to another job.
  if (!std::ranges::includes(traces_, own)) return {};
  for (const auto& [rank, checksum] : own) kept_ranks_.insert(rank);
  return own;
}

std::vector<Rank> EarlierOutput::removed_ranks(const RankSet& written) const {
  std::vector<Rank> ranks = manifest_ ? manifest_->written_ranks() : std::vector<Rank>();
  std::erase_if(ranks,
                [&](Rank rank) { return written.contains(rank) || kept_ranks_.contains(rank); });
  return ranks;
}

bool EarlierOutput::keep_link(const std::string& name, const std::string& content) {
  std::error_code ignored;
  const Path file = folder_.path() / name;
  if (!fs::is_symlink(file, ignored) || checksum_of_file(file) != checksum_of(content))
    return false;
  kept_links_.insert(name);
  return true;
}

bool EarlierOutput::has_edits(const std::string& name, const Manifest& next,
                              const RankChecksums& next_traces) const {
  std::error_code ignored;
  const Path file = folder_.path() / name;
  if (fs::is_symlink(file, ignored)) return true;
  if (name == Manifest::kFileName) return manifest_->was_edited;
  const std::optional<Rank> rank = rank_of(name);
  if (!rank) {
    return manifest_->is_edited(folder_.path(), name, limits_) &&
           (!next.checksums.contains(name) || next.is_edited(folder_.path(), name, limits_));
  }
  if (!traces_.contains(*rank)) return false;
  const auto found = static_cast<std::uint32_t>(checksum_of_file(file).value_or(0));
  return found != traces_.at(*rank) &&
         !(next_traces.contains(*rank) && found == next_traces.at(*rank));
}

void EarlierOutput::carry_over_edits(Manifest& next) const {
  if (!manifest_) return;
  for (const auto& [name, checksum] : manifest_->checksums) {
    if (next.checksums.contains(name) && manifest_->is_edited(folder_.path(), name, limits_) &&
        !next.is_edited(folder_.path(), name, limits_))
      next.checksums[name] = checksum;
  }
}

Diagnostics EarlierOutput::keep_edits(const Manifest& next, const StagedFolder& staged) const {
  std::vector<std::string> names = entries_of(folder_.path());
  std::erase_if(names, [&](const std::string& name) {
    return !is_outgoing(name) || is_folder(folder_.path() / name);
  });
  std::ranges::sort(names);
  const RankChecksums next_traces = names.empty() ? RankChecksums() : next.checksums_by_rank();
  std::vector<std::uint8_t> is_edited(names.size());
  parallel_for(names.size(), [&](std::size_t i) {
    is_edited[i] = has_edits(names[i], next, next_traces) ? 1 : 0;
  });

  constexpr std::size_t kMostWarnings = 8;
  Diagnostics warnings;
  std::size_t count = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (is_edited[i] == 0) continue;
    const std::string& name = names[i];
    std::string kept = name + ".edited";
    for (int number = 2; fs::exists(fs::symlink_status(folder_.path() / kept)); ++number)
      kept = fmt::format("{}.edited.{}", name, number);
    staged.adopt(folder_.path() / name, kept);
    if (++count > kMostWarnings) continue;
    const bool is_configuration =
        name == kAstraSystemFile || name == kAstraNetworkFile || name == kAstraMemoryFile;
    warnings.push_back(
        as_warning({code::kEditedFile,
                    fmt::format("{} had been edited; that version is now {}",
                                (folder_.shown() / name).string(), kept),
                    is_configuration
                        ? "to generate with edited ASTRA-sim files, name their folder with --system"
                        : ""}));
  }
  if (count > kMostWarnings)
    warnings.back().notes.push_back(
        fmt::format("{} more are kept likewise", format_count(count - kMostWarnings)));
  return warnings;
}

}  // namespace etforge
