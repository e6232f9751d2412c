#include "etforge/trace/io/group_file.h"

#include <limits>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/json.h"

namespace etforge {

std::vector<NamedGroup> parse_group_file(std::string_view text, std::string_view name) {
  const auto fail = [&](const std::string& what) {
    throw Error(code::kBadGroupFile, fmt::format("{}: {}", name, what),
                R"(it should look like {"1": [0, 1], "2": [2, 3]})");
  };
  const Json file = Json::parse(text, name);
  if (file.kind() != Json::Kind::kObject) fail("it is not an object");
  std::vector<NamedGroup> groups;
  std::set<std::string_view> seen;
  for (std::size_t i = 0; i < file.keys().size(); ++i) {
    NamedGroup group{.name = file.keys()[i]};
    const Json& members = file.items()[i];
    if (!seen.insert(file.keys()[i]).second)
      fail(fmt::format("group \"{}\" appears twice", group.name));
    if (members.kind() != Json::Kind::kArray || members.items().empty()) {
      fail(fmt::format("group \"{}\" is not a list of ranks", group.name));
    }
    for (const Json& member : members.items()) {
      const std::optional<std::uint64_t> rank = member.as_unsigned();
      if (!rank || *rank > std::numeric_limits<std::int32_t>::max()) {
        const std::string shown = member.dump();
        fail(fmt::format("{} in group \"{}\" is not a rank", shown.substr(0, shown.find('\n')),
                         group.name));
      }
      group.members.push_back(static_cast<Rank>(*rank));
    }
    groups.push_back(std::move(group));
  }
  return groups;
}

GroupNames::GroupNames(const TraceSet& set) : set_(set), catalogue_(set) {
  if (set.provenance) {
    adopt_names(set.provenance->groups);
  } else {
    number_groups();
  }
}

GroupNames::Key GroupNames::key_of(std::uint32_t ordinal, Rank rank) const {
  return {ordinal, catalogue_[ordinal].member(rank, 0)};
}

void GroupNames::number_groups() {
  for (Rank rank = 0; rank < set_.num_npus(); ++rank) {
    for (const std::uint32_t ordinal : catalogue_.ordinals(set_.graph_of[rank])) {
      if (catalogue_[ordinal].communicator() == Group::kUnnamed) continue;
      if (index_.try_emplace(key_of(ordinal, rank), groups_.size()).second) {
        groups_.push_back({std::to_string(groups_.size() + 1), catalogue_[ordinal].members(rank)});
      }
    }
  }
}

void GroupNames::adopt_names(const std::vector<NamedGroup>& groups) {
  groups_ = groups;
  std::map<Group, std::uint32_t> ordinals;
  for (std::uint32_t i = 0; i < catalogue_.size(); ++i) ordinals.emplace(catalogue_[i], i);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const NamedGroup& named = groups[i];
    const Group group = Group::of_members(named.members, set_.num_npus());
    const auto used = ordinals.find(group.with_communicator(named.communicator));
    if (used != ordinals.end()) index_.emplace(Key(used->second, named.members[0]), i);
  }
}

void GroupNames::names_for(Rank rank, std::vector<std::string>& names) const {
  names.clear();
  for (const std::uint32_t ordinal : catalogue_.ordinals(set_.graph_of[rank])) {
    const auto found = index_.find(key_of(ordinal, rank));
    names.push_back(found == index_.end() ? "" : groups_[found->second].name);
  }
}

std::string GroupNames::file_text() const {
  std::string text;
  for (const NamedGroup& group : groups_) {
    if (group.source == NamedGroup::Source::kDefault) continue;
    text += fmt::format("{}\n  {}: [{}]", text.empty() ? "" : ",", json_quote(group.name),
                        fmt::join(group.members, ", "));
  }
  return text.empty() ? "{}\n" : "{" + text + "\n}\n";
}

}  // namespace etforge
