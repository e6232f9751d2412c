#include "etforge/api/text/explanation_text.h"

#include <cmath>

#include <fmt/format.h>

#include "etforge/api/text/breakdown_text.h"
#include "etforge/api/text/table.h"
#include "etforge/base/diagnostic_text.h"

namespace etforge::api {
namespace {

std::string rounded_time(double time) { return format_time(std::llround(time)); }
std::string percent_text(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string gains_text(const Explanation& explanation, double step_time) {
  if (explanation.gains.empty()) return "";
  Table table("lrrr");
  table.add({"", "of the path", "step without it", "gain"});
  for (const auto& [bound, share, time] : explanation.gains)
    table.add({std::string(name_of(bound)), percent_text(share), format_time(time),
               percent_text(1 - static_cast<double>(time) / step_time)});
  return "\nWhat removing each bound would gain\n" + table.text();
}

std::string items_text(std::string_view subject, const std::vector<Explanation::Item>& items,
                       Grouping grouping, double step_time) {
  if (items.empty()) return "";
  Table table("rrrl");
  table.add({"time", "of the step", "calls", ""});
  // A kernel's name may have thousands of characters; JSON has them all.
  for (const auto& [name, calls, time] : items)
    table.add({rounded_time(time), percent_text(time / step_time),
               calls < 1 ? "<1" : format_count(std::llround(calls)), fmt::format("{:.66}", name)});
  return fmt::format("\n{} with the most time, {}\n{}", subject,
                     grouping == Grouping::kRank ? "by rank" : "on the mean rank", table.text());
}

std::string latecomers_text(const Explanation& explanation) {
  if (explanation.latecomers.empty()) return "";
  Table table("lrr");
  table.add({"rank", "calls", "later than the rest by"});
  for (const auto& [ranks, calls, wait] : explanation.latecomers)
    table.add({format_ranks(ranks), format_count(calls), rounded_time(wait)});
  return "\nWho keeps the collectives waiting\n" + table.text();
}

std::string idle_text(const Explanation& explanation, double step_time) {
  constexpr std::array<std::string_view, kIdleCauses> kCauses = {
      "it starts later", "a peer is late for a collective", "it waits for a message",
      "it has finished", "it waits for its own host"};
  Table table("lrr");
  for (unsigned i = 0; i < kIdleCauses; ++i) {
    const double time = explanation.idle.at(i);
    if (time > 0)
      table.add({std::string(kCauses.at(i)), rounded_time(time), percent_text(time / step_time)});
  }
  const std::string rows = table.text();
  return rows.empty() ? "" : "\nWhy the mean device is idle\n" + rows;
}

}  // namespace

std::string explanation_text(const Explanation& explanation, const Breakdown& breakdown,
                             Grouping grouping) {
  const double step_time =
      std::max(static_cast<double>(breakdown.time) / static_cast<double>(breakdown.steps()), 1.0);
  return gains_text(explanation, step_time) +
         items_text("Kernels", explanation.kernels, grouping, step_time) +
         items_text("Host operators", explanation.host_operators, grouping, step_time) +
         latecomers_text(explanation) + idle_text(explanation, step_time) +
         collectives_table(breakdown, true);
}

}  // namespace etforge::api
