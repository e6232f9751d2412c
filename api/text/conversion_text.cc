#include "etforge/api/text/conversion_text.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "etforge/api/text/table.h"

namespace etforge::api {
namespace {

std::string counts_text(const ConversionReport& report) {
  const ImportStatistics& statistics = report.statistics;
  Table table("lrl", "");
  std::optional<Treatment> previous;
  for (unsigned i = 0; i < kCounts; ++i) {
    const CountInfo& info = info_of(static_cast<Count>(i));
    if (statistics.counts[i] == 0) continue;
    const bool is_first = std::exchange(previous, info.treatment) != info.treatment;
    table.add({std::string(is_first ? name_of(info.treatment) : ""),
               format_count(statistics.counts[i]), statistics.text_of(static_cast<Count>(i))});
  }
  if (previous != Treatment::kDropped) table.add({"dropped", "", "nothing"});
  return table.text();
}

// Of many ranks, those that the replay gets most wrong.
std::string ranks_text(const ConversionReport& report, const Replay& replay) {
  constexpr std::size_t kMostShown = 16;
  std::vector<std::size_t> shown(report.ranks.size());
  for (std::size_t i = 0; i < shown.size(); ++i) shown[i] = i;
  std::ranges::stable_sort(shown, {},
                           [&](std::size_t i) { return -std::abs(replay.ranks[i].error()); });
  shown.resize(std::min(shown.size(), kMostShown));
  std::ranges::sort(shown);
  Table table("rrrrrrr", "");
  table.add({"rank", "operators", "GPU events", "calls", "measured", "replayed", "off by"});
  for (const std::size_t i : shown) {
    const RecordedRank& rank = report.ranks[i];
    const Replay::Times& times = replay.ranks[i];
    const bool is_known = times.measured > 0 && times.replayed > 0;
    table.add({std::to_string(rank.rank), format_count(rank.operators),
               format_count(rank.gpu_events), format_count(rank.calls),
               times.measured > 0 ? format_time(times.measured) : "-",
               is_known ? format_time(times.replayed) : "-",
               is_known ? fmt::format("{:+.1f}%", 100 * times.error()) : "-"});
  }
  const std::size_t hidden = report.ranks.size() - shown.size();
  return table.text() + (hidden == 0 ? ""
                                     : fmt::format("The other {} are closer; --json lists all.\n",
                                                   count_of(hidden, "rank")));
}

}  // namespace

std::string conversion_text(const ConversionReport& report, const Replay& replay) {
  return counts_text(report) + "\n" + ranks_text(report, replay);
}

}  // namespace etforge::api
