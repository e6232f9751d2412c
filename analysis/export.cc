#include "etforge/analysis/export.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/trace/io/et_writer.h"
#include "etforge/trace/io/group_file.h"
#include "etforge/trace/io/json_writer.h"
#include "etforge/trace/io/text_repair.h"
#include "etforge/trace/wire.h"

namespace etforge {
namespace {

TraceMessages messages_of(const Input& input, const GroupNames& groups, Rank rank) {
  if (input.stored_messages) return input.stored_messages(rank);
  std::vector<std::string> names;
  groups.names_for(rank, names);
  RankEncoder encoder(input.set.graph(rank), input.set.lowered_from);
  wire::Reader reader(encoder.encode(rank, names));
  TraceMessages messages{.header = std::string(reader.bytes(reader.varint()))};
  while (!reader.at_end()) messages.nodes.emplace_back(reader.bytes(reader.varint()));
  return messages;
}

// Leaves out groups that were only inferred from their collectives, since the input has no list.
Json groups_to_json(const TraceSet& set, const GroupNames& names) {
  if (!set.provenance) return Json::parse(names.file_text(), "the groups");
  Json groups = Json::object();
  for (const NamedGroup& group : set.provenance->groups) {
    if (group.source == NamedGroup::Source::kGroupFile)
      groups.add(group.name, Json::array(group.members));
  }
  return groups;
}

void add_system(const Input& input, Json& members) {
  Platform platform;
  try {
    platform = input.platform();
  } catch (const Error& error) {
    // If the ranks fit no default network, export the traces without a system.
    if (error.diagnostic().code == code::kBadShape) return;
    throw;
  }
  members.add("system", platform.system.to_json());
  Json settings = Json::object();
  for (const auto& [key, value] : platform.astra_settings) settings.set(key, value);
  if (!settings.keys().empty()) members.add("astra_settings", std::move(settings));
}

}  // namespace

std::vector<Rank> ranks_present(const TraceSet& set, std::optional<Rank> wanted) {
  std::vector<Rank> ranks;
  for (Rank rank = 0; rank < set.num_npus(); ++rank) {
    if (!set.provenance || !set.provenance->files[rank].path.empty()) ranks.push_back(rank);
  }
  if (!wanted) return ranks;
  if (std::ranges::binary_search(ranks, *wanted)) return {*wanted};
  throw Error(code::kBadSelection,
              fmt::format("there is no rank {}; the input has {}", *wanted, format_ranks(ranks)));
}

std::string export_trace(const Input& input, Rank rank, Diagnostics& warnings) {
  TraceMessages messages = messages_of(input, GroupNames(input.set), rank);
  if (repair_text(messages)) warnings.push_back(repair_warning(fmt::format("rank {}", rank)));
  return messages.bytes();
}

std::string export_json(const Input& input, std::span<const Rank> ranks, const Limits& limits,
                        Diagnostics& warnings, const Progress& progress) {
  // An underestimate, so that the early check refuses only what cannot fit.
  constexpr std::uint64_t kLeastNodeBytes = 40;
  Total nodes = 0;
  for (const Rank rank : ranks) nodes += input.set.graph(rank).size();
  const auto check_size = [&](Total bytes) {
    if (bytes <= limits.max_bytes) return;
    throw Error(code::kLimit,
                fmt::format("the JSON of {} would take over {}", count_of(nodes, "node"),
                            format_bytes(limits.max_bytes)),
                "choose one rank with --rank, or raise --max_bytes here and when reading it");
  };
  check_size(nodes * kLeastNodeBytes);

  const GroupNames groups(input.set);
  Json members = Json::object({{"num_npus", input.set.num_npus()}});
  add_system(input, members);
  members.add("groups", groups_to_json(input.set, groups));
  JsonTraceWriter writer(members);
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const TraceMessages messages = messages_of(input, groups, ranks[i]);
    writer.add_rank(ranks[i], messages, warnings);
    check_size(writer.size());
    if (progress) progress(i + 1, ranks.size());
  }
  return std::move(writer).finish();
}

}  // namespace etforge
