#include "etforge/analysis/replay.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "etforge/analysis/breakdown.h"

namespace etforge {

namespace {

Replay::Times times_of(const RecordedRank& rank, const Simulation& simulation) {
  Replay::Times times{rank.end - rank.start};
  if (times.measured <= 0 || has_errors(simulation.findings)) return times;
  const ClassIndex rank_class = simulation.matching->folding().class_of[rank.rank];
  times.replayed = simulation.end_of(rank_class) - rank.start;
  const Graph& graph = simulation.matching->graph(rank_class);
  for (NodeIndex index = 0; index < graph.size(); ++index) {
    const Node& node = graph.nodes[index];
    const bool is_wait = node.stands_alone && !node.on_host;
    if (node.is_collective() || node.type == NodeType::kSend || is_wait)
      times.in_transfers +=
          simulation.times[rank_class][index].end - simulation.transfer_start({rank_class, index});
  }
  return times;
}

std::size_t worst_rank(const Replay& replay) {
  return std::ranges::max_element(
             replay.ranks, {}, [](const Replay::Times& times) { return std::abs(times.error()); }) -
         replay.ranks.begin();
}

// Whether the replay is off by clearly more than `explained`.
bool is_far_off(const Replay::Times& times, Nanoseconds explained = 0) {
  constexpr Nanoseconds kTenth = 10;
  // Launch latencies alone make a difference of a few microseconds.
  constexpr Nanoseconds kNegligible = 50 * kMicrosecond;
  return times.replayed > 0 && std::abs(times.replayed - times.measured) - explained >
                                   std::max(times.measured / kTenth, kNegligible);
}

}  // namespace

Replay replay_recording(TraceSet set, const ConversionReport& report, const Platform& platform,
                        const FoldOptions& folding) {
  const Simulation simulation = simulate_as_measured(std::move(set), platform, folding);
  Replay replay;
  for (const RecordedRank& rank : report.ranks) replay.ranks.push_back(times_of(rank, simulation));
  if (replay.ranks[0].replayed > 0) {
    const ClassIndex first = simulation.matching->folding().class_of[report.ranks[0].rank];
    const RankTime busy = split_rank_time(simulation, first);
    replay.idle_share = 1 - static_cast<double>(busy.compute + busy.exposed) /
                                static_cast<double>(replay.ranks[0].replayed);
  }
  const std::size_t worst = worst_rank(replay);
  if (const Replay::Times& times = replay.ranks[worst]; is_far_off(times)) {
    replay.warnings.push_back(as_warning(
        {code::kReplayDiffers,
         fmt::format("THE GRAPH DOES NOT REPRODUCE THE RUN: rank {} took {}, but replays in {}",
                     report.ranks[worst].rank, format_time(times.measured),
                     format_time(times.replayed)),
         "check that all files are of one run and the same steps, and record CUDA's "
         "synchronisation events"}));
  }
  return replay;
}

void replay_lowered(const TraceSet& lowered, const ConversionReport& report,
                    const Platform& platform, const FoldOptions& folding, Replay& replay) {
  // Slow ranks and jitter are meant to change the time.
  if (replay.ranks[0].replayed == 0 || platform.system.imperfections.slows_compute()) return;
  const std::optional<Simulation> simulation = simulate_lowered(lowered, platform.astra, folding);
  if (!simulation) return;
  // ASTRA-sim gives transfers the times of its own network, which is what it is there for.
  Nanoseconds explained = 0;
  for (std::size_t i = 0; i < report.ranks.size(); ++i) {
    const Replay::Times times = times_of(report.ranks[i], *simulation);
    explained = std::max(explained, std::abs(times.in_transfers - replay.ranks[i].in_transfers));
    replay.ranks[i] = times;
  }
  const std::size_t worst = worst_rank(replay);
  const Replay::Times& times = replay.ranks[worst];
  if (!is_far_off(times) || !replay.warnings.empty()) return;
  const std::string difference =
      fmt::format("rank {} took {}, but takes {} in ASTRA-sim ({:+.1f}%)", report.ranks[worst].rank,
                  format_time(times.measured), format_time(times.replayed), 100 * times.error());
  if (is_far_off(times, explained)) {
    replay.warnings.push_back(as_warning(
        {code::kReplayDiffers,
         difference + ", which runs one compute node and one transfer at a time",
         "`etforge simulate` on the folder keeps what overlapped, and so does --target chakra"}));
  } else {
    replay.note = fmt::format("The transfers take the times of the network of {}, so {}.",
                              platform.system.name, difference);
  }
}

}  // namespace etforge
