// What ASTRA-sim needs of the traces as files.
#include <algorithm>

#include <fmt/format.h>
#include <unistd.h>

#include "etforge/simulator_bridge/checks/astra_checks.h"
#include "etforge/trace/io/rank_files.h"
#include "etforge/verifier/finding_log.h"

namespace etforge {
namespace {

void check_rank_file(const Provenance& provenance, Rank rank, FindingLog& log) {
  const RankFile& file = provenance.files[rank];
  const auto report = [&](std::string_view what, Severity severity = Severity::kError) {
    log.add(code::kAstraFile, what, {&rank, 1}, [&] {
      return Diagnostic{.message = fmt::format("{} {}", file.path, what),
                        .hint = std::string(kRewriteHint),
                        .severity = severity};
    });
  };
  if (file.facts.is_gzip) {
    report("is gzipped, which ASTRA-sim takes for a trace of junk");
  } else if (file.path != rank_file_name(provenance.prefix, rank)) {
    report("is not called <prefix>.<rank>.et, so ASTRA-sim will not find it");
  }
  if (file.facts.is_old_schema) {
    report("is in a schema from before 0.0.4, which ASTRA-sim misreads");
  } else if (!file.facts.has_header) {
    report("has no header, so ASTRA-sim drops its first node");
  }
  if (::access(file.path.c_str(), W_OK) != 0)
    report("is read-only, and ASTRA-sim opens traces for writing", Severity::kWarning);
}

void check_group_name(const NamedGroup& group, const Provenance& provenance, FindingLog& log) {
  if (group.source == NamedGroup::Source::kDefault) return;
  const std::uint64_t number = parse_unsigned(group.name).value_or(0);
  const bool is_usable = number > 0 && number <= INT32_MAX;
  const bool is_listed = group.source == NamedGroup::Source::kGroupFile;
  if (is_usable && is_listed) return;
  log.add(code::kAstraGroupName, is_listed ? "key" : "pg_name", group.members, [&] {
    std::string message =
        fmt::format("pg_name \"{}\" is not in a group file, so ASTRA-sim exits", group.name);
    if (!is_usable) {
      message =
          fmt::format("{} \"{}\", but ASTRA-sim needs groups to be named by decimal numbers from 1",
                      is_listed ? provenance.group_file + " has a group with the key"
                                : "a collective has the pg_name",
                      group.name);
    }
    return Diagnostic{.message = std::move(message), .hint = std::string(kRewriteHint)};
  });
}

}  // namespace

Diagnostics check_astra_files(const TraceSet& set, const AstraConfig& config) {
  FindingLog log;
  const Rank network_size = config.shape().num_npus();
  if (set.num_npus() != network_size) {
    log.add(code::kAstraRankCount, "", {}, [&] {
      return Diagnostic{.message =
                            fmt::format("the set has {}, but ASTRA-sim runs the {} of network.yml",
                                        count_of(set.num_npus(), "rank"), network_size)};
    });
  }
  if (!set.provenance) return std::move(log).finish();
  const Provenance& provenance = *set.provenance;
  for (Rank rank = 0; rank < set.num_npus(); ++rank) {
    if (!provenance.files[rank].path.empty()) check_rank_file(provenance, rank, log);
  }
  for (const NamedGroup& group : provenance.groups) check_group_name(group, provenance, log);
  // Our own run script changes into the folder for this reason.
  if (set.lowered_from == 0 && provenance.group_file.find("empty") != std::string::npos) {
    log.add(code::kAstraFile, "", {}, [&] {
      return as_warning(
          {.message = fmt::format("ASTRA-sim ignores {}, because its path contains \"empty\"",
                                  provenance.group_file)});
    });
  }
  return std::move(log).finish();
}

}  // namespace etforge
