#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "etforge/analysis/chrome_trace.h"
#include "etforge/analysis/timeline.h"
#include "etforge/simulator_bridge/runner/astra_log.h"

namespace etforge {
namespace {

// The first four are numbered from 1 as in Chakra's tool.
constexpr std::array<std::string_view, 5> kLogTracks = {"local memory", "remote memory", "compute",
                                                        "communication", "other"};

std::string_view log_track_of(const LogEvent& event) {
  const auto is = [&](NodeType type) {
    return event.type ? event.type == type
                      : event.name.find(name_of(type)) != std::string_view::npos;
  };
  if (is(NodeType::kLoad) || is(NodeType::kStore))
    return kLogTracks[event.name.find("LOCAL_MEMORY") == std::string_view::npos ? 1 : 0];
  if (is(NodeType::kCompute)) return kLogTracks[2];
  return kLogTracks[is(NodeType::kSend) || is(NodeType::kRecv) || is(NodeType::kCollective) ? 3
                                                                                            : 4];
}

}  // namespace

LogTimeline timeline_of_log(std::string_view log, const std::string& name, double megahertz,
                            std::optional<Rank> num_npus) {
  std::map<std::pair<Rank, NodeId>, LogEvent> running;
  std::vector<std::pair<LogEvent, std::uint64_t>> spans;  // With the tick of the end.
  std::uint64_t unended = 0;
  std::uint64_t unstarted = 0;
  read_astra_log(log, name, [&](const LogEvent& event) {
    if (num_npus && event.rank >= *num_npus)
      throw Error(code::kBadLog, fmt::format("line {} of {} names NPU {}, but --num_npus is {}",
                                             event.line, name, event.rank, *num_npus));
    if (event.is_issue) {
      if (!running.insert_or_assign({event.rank, event.node}, event).second) ++unended;
      return;
    }
    const auto issue = running.extract({event.rank, event.node});
    if (issue && issue.mapped().tick <= event.tick) {
      spans.emplace_back(issue.mapped(), event.tick);
    } else {
      ++unstarted;
    }
  });
  if (spans.empty()) {
    throw Error(code::kBadLog, name + " has no node with both an `issue` and a `callback` line",
                "ASTRA-sim writes them to log/log.log if system.json has \"trace-enabled\": 1");
  }

  LogTimeline result{.nodes = spans.size()};
  const auto warn = [&](std::uint64_t count, std::string_view what, std::string hint) {
    if (count > 0)
      result.warnings.push_back(as_warning(
          {code::kBadLog, fmt::format("{} has {} {}", name, count_of(count, "node"), what),
           std::move(hint)}));
  };
  warn(unended + running.size(), "without a `callback` line, which the timeline lacks",
       "the run may have stalled, or been stopped");
  warn(unstarted, "without an `issue` line, which the timeline lacks",
       "ASTRA-sim moves the start of a long log into older files");
  std::ranges::stable_sort(spans, {}, [](const auto& span) { return span.first.tick; });
  ChromeTrace trace;
  std::set<Rank> named;
  std::set<std::pair<Rank, NodeId>> seen;
  for (const auto& [issue, end] : spans) {
    if (named.insert(issue.rank).second) {
      trace.name_rank(issue.rank, fmt::format("NPU {}", issue.rank));
      for (std::uint32_t i = 0; i < kLogTracks.size(); ++i)
        trace.reserve_track(issue.rank, kLogTracks[i], i + 1);
    }
    seen.emplace(issue.rank, issue.node);
    const std::string_view track = log_track_of(issue);
    trace.add(issue.rank, track, issue.name, track, static_cast<double>(issue.tick) / megahertz,
              static_cast<double>(end) / megahertz, fmt::format("\"id\":{}", issue.node));
  }
  warn(spans.size() - seen.size(), "that had run before",
       "ASTRA-sim appends to its log, so this may hold several runs");
  result.text = std::move(trace).finish();
  return result;
}

}  // namespace etforge
