#include "etforge/converter/pytorch/records/import_statistics.h"

#include <map>

#include <fmt/format.h>

#include "etforge/base/units.h"
#include "etforge/trace/unknown_work.h"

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
    {kMatched, "joined_events", "GPU events, to the transfer that they are part of"},
    {kKept, "device_trace_only", "operators that only the device trace has"},
    {kKept, "host_trace_only", "operators that only the host trace has, without a time"},
    {kKept, "calls_without_partner", "calls with a missing rank, at their recorded duration"},
    {kKept, "split_gpus", "GPUs of one process, as NPUs that each have its host's time"},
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
    {kGuessed, "guessed_lengths", "lengths or masks of attention's sequences"},
    {kGuessed, "delays", "late starts with no known cause, kept as delays"},
    {kIgnored, "python_functions", "Python function events"},
    {kIgnored, "other_steps", "events outside the chosen step"},
    {kIgnored, "aside_events", "events that only repeat, watch or wait for others"},
    {kIgnored, "captured_operators", "products and calls that were only captured into a graph"},
    {kDropped, "lost_records", "records that are damaged beyond repair"},
    {kDropped, "cut_files", "ends of files that are cut short"},
    {kDropped, "unknown_events", "timed events of no known kind"},
    {kDropped, "unlinked_operators", "host operators outside what the device trace covers"},
    {kDropped, "missing_kernels", "kernels that were launched but not recorded"},
    {kDropped, "backward_waits", "recorded waits for work that came later"},
    {kDropped, "unknown_sizes", "sizes of calls, which the recording does not give"},
    {kDropped, "unknown_kinds",
     "kinds of calls inside a CUDA graph, which their kernels do not name"},
    {kDropped, "unmatched_calls", "calls without a kind or partner, now plain time"},
    {kDropped, "merged_gpus", "further GPUs of a rank, whose events now count for its one NPU"},
    {kDropped, "unknown_work", "FLOP counts of matrix operators, whose shapes were not recorded"},
    {kDropped, "unknown_kernels", "FLOP counts of kernels or operators whose work is unknown"},
}};

constexpr std::string_view kShapesHint =
    "record with record_shapes=True, or record a host trace too";

// By SizeLoss: what was dropped, and a hint.
constexpr std::array<std::pair<std::string_view, std::string_view>, kSizeLosses> kSizeTexts = {{
    {"sizes of calls, which were not recorded", kShapesHint},
    {"sizes of calls, which no known operator's inputs give",
     "they keep their recorded times; if an operator around them has the size, give it a row with "
     "--operators"},
    {"sizes of calls inside a CUDA graph, whose replay has no shapes",
     "they keep their recorded times; record a step without graphs to get their sizes"},
    {"sizes of calls on sparse tensors, which have only their dense shape recorded",
     "they keep their recorded times"},
}};

std::string_view hint_for(Count count) {
  if (count == Count::kUnknownWork) return kShapesHint;
  if (count == Count::kUnknownKinds)
    return "a SendRecv kernel was taken for an all-to-all, and any other for an all-reduce";
  if (count != Count::kUnknownKernels) return "";
  return "they keep their recorded times; record with shapes and without CUDA graphs, and give "
         "other libraries' operators rows with --operators";
}

}  // namespace

std::string_view name_of(Treatment treatment) {
  static constexpr std::array<std::string_view, 6> kNames = {"matched", "kept",    "repaired",
                                                             "guessed", "ignored", "dropped"};
  return kNames.at(static_cast<std::size_t>(treatment));
}

const CountInfo& info_of(Count count) { return kInfos.at(static_cast<std::size_t>(count)); }

void ImportStatistics::lose_size(SizeLoss cause) {
  ++(*this)[Count::kUnknownSizes];
  ++sizes_lost.at(static_cast<std::size_t>(cause));
}

std::string ImportStatistics::text_of(Count count) const {
  if (count != Count::kUnknownKernels || unknown_work_share == 0)
    return std::string(info_of(count).text);
  return fmt::format("{}, with {} of the compute time", info_of(count).text,
                     format_percentage(unknown_work_share));
}

void ImportStatistics::merge(ImportStatistics other) {
  for (unsigned i = 0; i < kSizeLosses; ++i) sizes_lost[i] += other.sizes_lost[i];
  for (unsigned i = 0; i < kCounts; ++i) counts[i] += other.counts[i];
  append(warnings, std::move(other.warnings));
}

void ImportStatistics::close() {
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
  const auto warn_of = [&](std::string_view what, std::uint64_t count, std::string_view hint) {
    if (count > 0)
      warn({code::kConversionLoss, fmt::format("dropped {}: {}", what, format_count(count)),
            std::string(hint)});
  };
  for (auto i = static_cast<unsigned>(Count::kUnlinkedOperators); i < kCounts; ++i) {
    const auto count = static_cast<Count>(i);
    if (count != Count::kUnknownSizes) {
      warn_of(text_of(count), counts[i], hint_for(count));
      continue;
    }
    for (unsigned cause = 0; cause < kSizeLosses; ++cause)
      warn_of(kSizeTexts[cause].first, sizes_lost[cause], kSizeTexts[cause].second);
  }
}

}  // namespace etforge
