// What a conversion matched, repaired, guessed and dropped.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "etforge/base/diagnostic.h"

namespace etforge {

enum class Treatment : std::uint8_t { kMatched, kKept, kRepaired, kGuessed, kIgnored, kDropped };
std::string_view name_of(Treatment treatment);

enum class Count : std::uint8_t {
  kOperatorsById,
  kOperatorsByOrder,
  kOperatorsLinked,
  kLaunches,
  kCalls,
  kRecordedWaits,
  kJoinedEvents,
  kDeviceTraceOnly,
  kHostTraceOnly,
  kCallsWithoutPartner,
  kSplitGpus,
  kRepairedJson,
  kMissingParents,
  kDuplicateIds,
  kSharedCorrelations,
  kMissingTimes,
  kOverlaps,
  kShiftedClocks,
  kGuessedRanks,
  kGuessedLaunches,
  kGuessedStreamWaits,
  kGuessedHostWaits,
  kThreadWaits,
  kGuessedGroups,
  kGuessedKinds,
  kGuessedSplits,
  kGuessedTransfers,
  kGuessedLengths,
  kDelays,
  kPythonFunctions,
  kOtherSteps,
  kAsideEvents,
  kCapturedOperators,
  kLostRecords,
  kCutFiles,
  kUnknownEvents,
  // close() adds a warning for each count from here on.
  kUnlinkedOperators,
  kMissingKernels,
  kBackwardWaits,
  kUnknownSizes,
  kUnknownKinds,
  kUnmatchedCalls,
  kMergedGpus,
  kUnknownWork,
  kUnknownKernels,
};
inline constexpr unsigned kCounts = static_cast<unsigned>(Count::kUnknownKernels) + 1;

// Why a call's size is unknown.
enum class SizeLoss : std::uint8_t { kNoShapes, kNotInInputs, kInGraph, kSparse };
inline constexpr unsigned kSizeLosses = 4;

struct CountInfo {
  Treatment treatment;
  std::string_view key;  // In JSON.
  std::string_view text;
};
const CountInfo& info_of(Count count);

struct ImportStatistics {
  std::array<std::uint64_t, kCounts> counts{};
  std::array<std::uint64_t, kSizeLosses> sizes_lost{};  // Count::kUnknownSizes, by cause.
  double unknown_work_share = 0;  // Of the devices' time, for Count::kUnknownKernels.
  Diagnostics warnings;

  std::uint64_t& operator[](Count count) { return counts[static_cast<unsigned>(count)]; }
  std::uint64_t operator[](Count count) const { return counts[static_cast<unsigned>(count)]; }
  void warn(Diagnostic diagnostic) { warnings.push_back(as_warning(std::move(diagnostic))); }
  void lose_size(SizeLoss cause);
  // Describes a count, for the table and the warnings.
  std::string text_of(Count count) const;
  void merge(ImportStatistics other);
  // Keeps the first few warnings of each code, and adds one for each kind of loss that has none.
  void close();
};

}  // namespace etforge
