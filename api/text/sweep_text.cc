#include "etforge/api/text/sweep_text.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/api/text/table.h"

namespace etforge::api {
namespace {

// Its step time, but never 0.
double divisor_of(const Trial& trial) {
  return static_cast<double>(std::max<Nanoseconds>(trial.step_time(), 1));
}

std::string ranking_text(std::span<const SweepResult::Row> rows, const SweepResult& result) {
  if (rows.empty()) return "";
  const Trial& best = rows[0].trial;
  const bool has_rate = best.tokens > 0 || best.samples > 0;
  Table table(std::string(rows[0].settings.size() + 5, 'r') + "ll", "");
  std::vector<std::string> heading;
  for (const auto& [name, value] : rows[0].settings) heading.push_back(name);
  heading.insert(heading.end(), {"step time", "to best"});
  if (has_rate) heading.insert(heading.end(), {best.tokens > 0 ? "tokens/s" : "samples/s", "MFU"});
  if (best.peak_memory > 0) heading.emplace_back("peak memory");
  table.add(std::move(heading));
  for (const SweepResult::Row& row : rows) {
    const Trial& trial = row.trial;
    std::vector<std::string> cells;
    for (const auto& [name, value] : row.settings) cells.push_back(value);
    const double time = divisor_of(trial);
    cells.push_back(format_time(trial.step_time()));
    const double ratio =
        best.step_time() > 0 ? result.ranked_time(trial) / result.ranked_time(best) : time;
    cells.push_back(&trial == &best ? "" : fmt::format("{:+.1f}%", 100 * (ratio - 1)));
    if (has_rate) {
      const auto count = static_cast<double>(best.tokens > 0 ? trial.tokens : trial.samples);
      cells.push_back(
          format_count(static_cast<Total>(std::round(count * kNanosecondsPerSecond / time))));
      cells.push_back(
          trial.flop_utilisation > 0 ? fmt::format("{:.1f}%", 100 * trial.flop_utilisation) : "-");
    }
    if (best.peak_memory > 0) cells.push_back(format_bytes(trial.peak_memory));
    if (trial.without_host) cells.push_back(format_time(*trial.without_host) + " without its host");
    if (!trial.fits())
      cells.push_back(
          fmt::format("does not fit, with {} reserved", format_bytes(trial.reserved_memory)));
    table.add(std::move(cells));
  }
  if (result.ranking == Ranking::kStepTime) return table.text() + "\n";
  return fmt::format(
      "{}\nThe steps hold different work, so they are ranked by their time for a {}.\n\n",
      table.text(), result.ranking == Ranking::kTimePerToken ? "token" : "sample");
}

// A layout has too many settings to type again.
std::string best_layout_text(const SweepResult& result) {
  if (result.results.empty() || !result.results[0].trial.fits()) return "";
  std::string text = "To simulate or generate the best, put these in place of --vary:\n ";
  for (const auto& [name, value] : result.results[0].settings)
    text += fmt::format(" --set {}={}", name, value);
  return text + "\n\n";
}

// Shows only the settings in which a layout differs from the best.
std::string front_text(const SweepResult& result) {
  const std::vector<SweepResult::Row> front = result.front();
  if (front.size() < 2) return "";
  Table table("rrl");
  for (const SweepResult::Row& row : front) {
    Settings changed = row.settings;
    std::erase_if(
        changed, [&](const auto& each) { return std::ranges::count(front[0].settings, each) > 0; });
    table.add({format_time(row.trial.step_time()), format_bytes(row.trial.peak_memory),
               changed.empty() ? "the best" : settings_text(changed)});
  }
  return "Of those simulated, these need less memory than all quicker ones:\n" + table.text() +
         "\n";
}

std::string held_fixed_text(const SweepResult& result) {
  if (result.held_fixed.empty()) return "";
  return fmt::format("Held fixed: {}\n\n", fmt::join(result.held_fixed, ", "));
}

std::string tally_text(const SweepResult& result) {
  Table table("rl");
  const auto add = [&](std::size_t count, const char* what) {
    if (count > 0) table.add({format_count(count), what});
  };
  const auto too_large = static_cast<std::size_t>(std::ranges::count_if(
      result.rejected, [](const SweepResult::Row& row) { return row.trial.is_too_large; }));
  add(result.results.size(), "simulated");
  add(result.dropped_as_slow, "dropped: a lower bound on their time keeps them out of the best");
  add(result.dropped_for_memory,
      "dropped: a lower bound on their memory is more than the device has");
  add(too_large - result.dropped_for_memory, "dropped: they turned out not to fit");
  add(result.rejected.size() - too_large, "invalid");
  add(result.untried, "still to be tried");
  std::string text = count_of(result.configurations, "configuration") + "\n" + table.text();
  if (!result.is_out_of_budget) return text;
  return text + fmt::format(
                    "\nThe search has spent its budget. The rest seems slower, but its bounds "
                    "prove only that none is below {}.\n"
                    "--limit N tries up to N layouts instead.\n",
                    format_time(result.least_untried_time));
}

// Layouts that do not fit are many, and all for the same reason.
std::string rejected_text(const SweepResult& result) {
  constexpr std::size_t kMostShown = 10;
  Table table("ll");
  std::size_t count = 0;
  for (const SweepResult::Row& row : result.rejected) {
    if (!row.trial.is_too_large && ++count <= kMostShown)
      table.add({settings_text(row.settings), row.trial.reason});
  }
  const std::size_t hidden = result.rejected.size() - std::min(count, kMostShown);
  return (count == 0 ? "" : "\nInvalid\n" + table.text()) +
         (hidden == 0
              ? ""
              : fmt::format("\n--json and -o list all {} that were rejected, with their reasons.\n",
                            format_count(result.rejected.size())));
}

}  // namespace

std::string sweep_text(const SweepResult& result, std::size_t shown,
                       const std::vector<Variation>& variations) {
  const bool has_layouts = varies_layout(variations);
  const bool varies_only_layout = has_layouts && variations.size() == 1;
  std::vector<SweepResult::Row> rows;
  std::map<std::size_t, std::size_t> counts;
  for (const SweepResult::Row& row : result.results) {
    if (++counts[has_layouts ? row.combination : 0] <= shown) rows.push_back(row);
  }
  return ranking_text(rows, result) +
         (varies_only_layout ? best_layout_text(result) + front_text(result) : "") +
         held_fixed_text(result) + tally_text(result) + rejected_text(result);
}

}  // namespace etforge::api
