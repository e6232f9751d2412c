#include "etforge/converter/ledger.h"

#include <map>

#include <fmt/format.h>

#include "etforge/base/units.h"

namespace etforge {
namespace {

using enum Treatment;
constexpr std::array<CountInfo, kCounts> kInfos = {{
    {kMatched, "operators_by_id", "host operators, by record-function id"},
    {kMatched, "operators_by_order", "host operators, by their order on a thread"},
    {kMatched, "operators_linked", "host operators that were linked already"},
    {kMatched, "launches", "GPU events, to their launch"},
    {kMatched, "calls", "communication calls, to their partners"},
    {kMatched, "recorded_waits", "waits, to recorded synchronisation"},
    {kKept, "device_trace_only", "operators that only the device trace has"},
    {kKept, "host_trace_only", "operators that only the host trace has, without a time"},
    {kKept, "calls_without_partner", "calls with a missing rank, at their recorded duration"},
    {kRepaired, "repaired_json", "places where the JSON is damaged"},
    {kRepaired, "missing_parents", "operators whose caller is not in the file"},
    {kRepaired, "duplicate_ids", "operators with the id of another"},
    {kRepaired, "shared_correlations", "launches with the correlation id of another"},
    {kRepaired, "missing_times", "events without a time"},
    {kRepaired, "overlaps", "GPU events that overlap on one stream"},
    {kRepaired, "shifted_clocks", "ranks whose clock disagrees with the others"},
    {kGuessed, "guessed_ranks", "ranks of files that name none"},
    {kGuessed, "guessed_launches", "launches of GPU events that have none"},
    {kGuessed, "guessed_stream_waits", "waits of one stream for another"},
    {kGuessed, "guessed_host_waits", "waits of the host for the GPU or a transfer"},
    {kGuessed, "thread_waits", "waits of one thread for another"},
    {kGuessed, "guessed_groups", "groups of calls that name none"},
    {kGuessed, "guessed_kinds", "kinds of call, from a kernel's name"},
    {kGuessed, "guessed_splits", "all-to-all splits that are cut short, as even"},
    {kGuessed, "guessed_transfers", "times of messages that nobody waited for, from the model"},
    {kGuessed, "delays", "late starts with no known cause, kept as delays"},
    {kIgnored, "python_functions", "Python function events"},
    {kIgnored, "other_steps", "events outside the chosen step"},
    {kDropped, "lost_records", "records that are damaged beyond repair"},
    {kDropped, "cut_files", "ends of files that are cut short"},
    {kDropped, "unlinked_operators", "host operators outside what the device trace covers"},
    {kDropped, "missing_kernels", "kernels that were launched but not recorded"},
    {kDropped, "backward_waits", "recorded waits for work that came later"},
    {kDropped, "unknown_sizes", "sizes of calls, which were not recorded"},
    {kDropped, "unmatched_calls", "calls without a kind or partner, now plain time"},
    {kDropped, "unknown_work", "FLOPs of matrix operators, whose shapes were not recorded"},
}};

}  // namespace

std::string_view name_of(Treatment treatment) {
  static constexpr std::array<std::string_view, 6> kNames = {"matched", "kept",    "repaired",
                                                             "guessed", "ignored", "dropped"};
  return kNames.at(static_cast<std::size_t>(treatment));
}

const CountInfo& info_of(Count count) { return kInfos.at(static_cast<std::size_t>(count)); }

void Ledger::merge(Ledger other) {
  for (unsigned i = 0; i < kCounts; ++i) counts[i] += other.counts[i];
  append(warnings, std::move(other.warnings));
}

void Ledger::close() {
  constexpr std::size_t kMostOfACode = 8;
  std::map<std::string_view, std::size_t> seen;
  for (const Diagnostic& warning : warnings) ++seen[warning.code];
  Diagnostics kept;
  std::map<std::string_view, std::size_t> shown;
  for (Diagnostic& warning : warnings) {
    const std::size_t place = ++shown[warning.code];
    if (place == kMostOfACode && seen[warning.code] > place)
      warning.notes.push_back(
          fmt::format("{} more like it are not shown", seen[warning.code] - place));
    if (place <= kMostOfACode) kept.push_back(std::move(warning));
  }
  warnings = std::move(kept);
  for (auto i = static_cast<unsigned>(Count::kUnlinkedOperators); i < kCounts; ++i) {
    if (counts[i] == 0) continue;
    const bool lacks_shapes = i == static_cast<unsigned>(Count::kUnknownSizes) ||
                              i == static_cast<unsigned>(Count::kUnknownWork);
    warn({code::kConversionLoss,
          fmt::format("dropped {}: {}", kInfos[i].text, format_count(counts[i])),
          lacks_shapes ? "record with record_shapes=True, or record a host trace too" : ""});
  }
}

}  // namespace etforge
