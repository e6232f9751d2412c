#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "etforge/driver/manifest.h"
#include "etforge/trace/io/set_writer.h"

namespace etforge {

inline constexpr std::string_view kTracePrefix = "workload";

// What etforge wrote into a folder before, and what of it must survive the next run. The functions
// throw Error.
class EarlierOutput {
 public:
  EarlierOutput(const LockedFolder& folder, const Limits& limits);

  // Whether the next run replaces or removes the entry of this name.
  bool is_outgoing(const std::string& name) const;

  // Refuses to replace traces or groups that this run has read.
  void refuse_replacing_input(bool keeps_input) const;

  // Keeps the existing traces outside `written` if they equal this set's. Returns their checksums.
  RankChecksums keep_other_ranks(const TraceSet& set, const GroupNames& groups,
                                 const RankSet& written);
  // Returns the ranks outside `written` whose traces will be removed.
  std::vector<Rank> removed_ranks(const RankSet& written) const;

  // Keeps a symlink of this name if its target has this content. Returns whether it did.
  bool keep_link(const std::string& name, const std::string& content);

  // If `next` takes over an edited file, keeps its old checksum so that it still counts as edited.
  void carry_over_edits(Manifest& next) const;

  // Saves each outgoing file that the user edited as NAME.edited, unless `next` has the same bytes.
  Diagnostics keep_edits(const Manifest& next, const StagedFolder& staged) const;

 private:
  std::optional<Rank> rank_of(const std::string& name) const;
  bool has_edits(const std::string& name, const Manifest& next,
                 const RankChecksums& next_traces) const;

  const LockedFolder& folder_;
  Limits limits_;
  std::optional<Manifest> manifest_;
  RankChecksums traces_;
  std::set<Rank> kept_ranks_;
  std::set<std::string> kept_links_;
};

}  // namespace etforge
