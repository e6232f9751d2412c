#include "etforge/api/text/breakdown_text.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "etforge/api/text/stats_text.h"
#include "etforge/api/text/table.h"

namespace etforge::api {
namespace {

void add_part(Table& table, std::string label, Nanoseconds time, Nanoseconds whole) {
  table.add(
      {std::move(label), format_time(time),
       fmt::format("{:.1f}%",
                   whole == 0 ? 0 : 100 * static_cast<double>(time) / static_cast<double>(whole))});
}

// Largest first, with all that is under a thousandth in one row.
void add_parts(Table& table, std::string_view indent,
               const std::map<std::string, Nanoseconds>& parts, Nanoseconds whole) {
  std::vector<std::pair<std::string, Nanoseconds>> sorted(parts.begin(), parts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& part) { return part.second; });
  Nanoseconds rest = 0;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    const bool is_lone = i + 1 == sorted.size() && rest == 0;
    if (sorted[i].second < whole / 1000 && !is_lone) {
      rest += sorted[i].second;
    } else {
      add_part(table, std::string(indent) + sorted[i].first, sorted[i].second, whole);
    }
  }
  if (rest > 0) add_part(table, std::string(indent) + "the rest", rest, whole);
}

std::string unmeasured_text(const Breakdown& result) {
  if (!result.unmeasured) return "";
  Nanoseconds sum = 0;
  for (const auto& [key, time] : *result.unmeasured) sum += time;
  Table table("lrr");
  add_parts(table, "", *result.unmeasured, result.time);
  return fmt::format(
      "\n{:.1f}% of it rests on constants that the calibration did not measure\n{}",
      100 * static_cast<double>(sum) / std::max(static_cast<double>(result.time), 1.0),
      table.text());
}

std::string headline(const Breakdown& result) {
  Table table("ll", "");
  const auto rate = [&](std::uint64_t count) {
    const auto shown = [](double value) {
      return value < 100 ? fmt::format("{:.3g}", value)
                         : format_count(static_cast<Total>(std::round(value)));
    };
    return fmt::format("{} ({} for each NPU)", shown(result.per_second(count)),
                       shown(result.per_second(count) / result.num_npus));
  };
  if (result.steps() > 1)
    table.add(
        {fmt::format("Time of {}", count_of(result.steps(), "step")), format_time(result.time)});
  table.add({"Step time", format_time(static_cast<Nanoseconds>(result.time / result.steps()))});
  if (result.model.tokens > 0) {
    table.add({"Tokens a second", rate(result.model.tokens)});
  } else if (result.model.samples > 0) {
    table.add({"Samples a second", rate(result.model.samples)});
  }
  if (result.flop_utilisation > 0)
    table.add({"Model FLOP utilisation", fmt::format("{:.1f}%", 100 * result.flop_utilisation)});
  if (result.unknown_work.nodes > 0) {
    const std::string known =
        result.least_flop_utilisation > 0
            ? fmt::format("at least {:.1f}%", 100 * result.least_flop_utilisation)
            : "unknown";
    table.add({"Model FLOP utilisation",
               fmt::format("{}; the FLOPs of {} are unknown", known, result.unknown_work.text())});
  }
  if (result.memory.is_known())
    table.add({"Peak memory", fmt::format("{}; {}", format_bytes(result.memory.peak.total),
                                          reserve_text(result.memory))});
  return table.text();
}

}  // namespace

std::string collectives_table(const Breakdown& result, bool shows_links) {
  if (result.collectives.empty()) return "";
  Table table("llrrrrr");
  table.add({"", "", "group size", "mean size", "mean time", "bus bandwidth",
             shows_links ? "of the links" : ""});
  for (const auto& [key, calls] : result.collectives) {
    const auto& [axis, kind, members] = key;
    const Total sized = calls.count - calls.unknown_sizes;
    table.add(
        {axis.empty() ? "(no axis)" : axis, std::string(name_of(kind)), format_count(members),
         sized == 0 ? "unknown" : format_bytes(calls.bytes / sized),
         format_time(static_cast<Nanoseconds>(calls.time / calls.count)),
         sized == 0 ? "unknown" : fmt::format("{:.1f} GB/s", bus_bandwidth(kind, members, calls)),
         shows_links ? fmt::format("{:g} GB/s", calls.link_bandwidth) : ""});
  }
  return "\nCollectives\n" + table.text();
}

std::string breakdown_text(const Breakdown& result, std::string_view summary, const System& system,
                           EngineKind engine) {
  Table rank("lrr");
  add_part(rank, "compute", result.compute, result.time);
  const bool is_even = system.imperfections.slow_ranks.empty() && system.imperfections.jitter == 0;
  if (engine == EngineKind::kBuiltin && result.slowdown > result.time / 1000)
    add_part(rank,
             is_even ? "  slowed by transfers beside it" : "  slowed by transfers or imperfections",
             result.slowdown, result.time);
  add_part(rank, "exposed communication", result.exposed, result.time);
  add_parts(rank, "  ", result.exposed_by_axis, result.time);
  add_part(rank, "idle", result.idle, result.time);
  if (result.host_wait > result.time / 1000)
    add_part(rank, "  waiting for the host", result.host_wait, result.time);
  const std::string span = result.steps() > 1 ? ", over all steps" : "";
  Table path("lrr");
  add_parts(path, "", result.critical_path, result.time);
  return fmt::format("{}\nRank {}, which ends last{}\n{}{}{}{}",
                     headline(result) + (summary.empty() ? "" : fmt::format("\n{}\n", summary)),
                     result.last_rank, span, rank.text(),
                     result.critical_path.empty() ? "" : "\nCritical path" + span + "\n",
                     path.text(), unmeasured_text(result) + collectives_table(result, false));
}

}  // namespace etforge::api
