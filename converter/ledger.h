// What a conversion matched, repaired, guessed and dropped.
#pragma once

#include <array>
#include <cstdint>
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
  kDeviceTraceOnly,
  kHostTraceOnly,
  kCallsWithoutPartner,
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
  kDelays,
  kPythonFunctions,
  kOtherSteps,
  kLostRecords,
  kCutFiles,
  kUnlinkedOperators,
  kMissingKernels,
  kBackwardWaits,
  kUnknownSizes,
  kUnmatchedCalls,
  kUnknownWork,
};
inline constexpr unsigned kCounts = static_cast<unsigned>(Count::kUnknownWork) + 1;

struct CountInfo {
  Treatment treatment;
  std::string_view key;  // In JSON.
  std::string_view text;
};
const CountInfo& info_of(Count count);

struct Ledger {
  std::array<std::uint64_t, kCounts> counts{};
  Diagnostics warnings;

  std::uint64_t& operator[](Count count) { return counts[static_cast<unsigned>(count)]; }
  std::uint64_t operator[](Count count) const { return counts[static_cast<unsigned>(count)]; }
  void warn(Diagnostic diagnostic) { warnings.push_back(as_warning(std::move(diagnostic))); }
  void merge(Ledger other);
  // Keeps the first few warnings of each code, and adds one for each kind of loss that has none.
  void close();
};

}  // namespace etforge
