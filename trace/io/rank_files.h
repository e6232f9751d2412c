#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "etforge/base/files.h"
#include "etforge/trace/axis.h"

namespace etforge {

// The files of one trace set: <prefix>.<rank>.et, or spellings such as w_0.chakra and w.0.eg.gz.
struct RankFiles {
  Path folder;
  std::string prefix;
  std::map<Rank, Path> by_rank;
  bool is_single_file = false;
};

// The set that `input` names, as a folder or as a prefix; empty if it names none. Throws Error if
// a folder holds several sets, or a rank has two files.
std::optional<RankFiles> find_rank_files(const Path& input);

// Returns the prefix of every trace set in the folder.
std::vector<std::string> trace_prefixes(const Path& folder);

// The set of just this file. Its rank is the number in its name, or else 0.
RankFiles single_rank_file(const Path& file);

// Whether the name ends as trace files' names do.
bool has_trace_suffix(const Path& file);

// The group file beside the traces: comm_group.json, or <prefix>.json as STAGE calls it.
std::optional<Path> find_group_file(const RankFiles& files);

std::string rank_file_name(std::string_view prefix, Rank rank);

}  // namespace etforge
