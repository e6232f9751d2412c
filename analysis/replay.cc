#include "etforge/analysis/replay.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "etforge/analysis/breakdown.h"

namespace etforge {

Replay replay_recording(TraceSet set, const ConversionReport& report, const Platform& platform,
                        const FoldOptions& folding) {
  // Launch latencies alone make a difference of a few microseconds.
  constexpr double kLargestError = 0.1;
  constexpr Nanoseconds kNegligible = 50 * kMicrosecond;
  const Simulation simulation = simulate_as_measured(std::move(set), platform, folding);
  Replay replay;
  for (const RecordedRank& rank : report.ranks) {
    Replay::Times& times = replay.ranks.emplace_back(Replay::Times{rank.end - rank.start});
    if (times.measured > 0 && !has_errors(simulation.findings))
      times.replayed =
          simulation.end_of(simulation.matching->folding().class_of[rank.rank]) - rank.start;
  }
  if (replay.ranks[0].replayed > 0) {
    const ClassIndex first = simulation.matching->folding().class_of[report.ranks[0].rank];
    const RankTime busy = split_rank_time(simulation, first);
    replay.idle_share = 1 - static_cast<double>(busy.compute + busy.exposed) /
                                static_cast<double>(replay.ranks[0].replayed);
  }
  const auto worst = std::ranges::max_element(
      replay.ranks, {}, [](const Replay::Times& times) { return std::abs(times.error()); });
  if (std::abs(worst->error()) > kLargestError &&
      std::abs(worst->replayed - worst->measured) > kNegligible) {
    replay.warnings.push_back(as_warning(
        {code::kReplayDiffers,
         fmt::format("THE GRAPH DOES NOT REPRODUCE THE RUN: rank {} took {}, but replays in {}",
                     report.ranks[worst - replay.ranks.begin()].rank, format_time(worst->measured),
                     format_time(worst->replayed)),
         "check that all files are of one run and the same steps, and record CUDA's "
         "synchronisation events"}));
  }
  return replay;
}

}  // namespace etforge
