#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/trace/folding.h"
#include "etforge/trace/trace_set.h"

// comm_group.json: the members of each pg_name.
namespace etforge {

inline constexpr std::string_view kGroupFileName = "comm_group.json";

// Throws Error, naming the file `name`. Members may still be repeated or out of range.
std::vector<NamedGroup> parse_group_file(std::string_view text, std::string_view name);

// The names under which a set's groups are written. A set that was read from files keeps its names.
// Otherwise groups are numbered from 1, in order of first use by ascending rank.
class GroupNames {
 public:
  explicit GroupNames(const TraceSet& set);

  // The name of each group of the graph of `rank`.
  void names_for(Rank rank, std::vector<std::string>& names) const;
  std::string file_text() const;

 private:
  using Key = std::pair<std::uint32_t, Rank>;  // A group's ordinal and its first member.
  Key key_of(std::uint32_t ordinal, Rank rank) const;
  void number_groups();
  void adopt_names(const std::vector<NamedGroup>& groups);

  const TraceSet& set_;
  GroupCatalogue catalogue_;
  std::vector<NamedGroup> groups_;
  std::map<Key, std::size_t> index_;  // Into groups_.
};

}  // namespace etforge
