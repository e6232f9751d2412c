#include "etforge/api/text/comparison_text.h"

#include <cmath>
#include <map>

#include <fmt/format.h>

#include "etforge/api/text/table.h"
#include "etforge/base/diagnostic_text.h"

namespace etforge::api {
namespace {

std::string sides_text(const Comparison& comparison) {
  std::string text;
  char letter = 'A';
  for (const Comparison::Side& side : comparison.sides) {
    text += fmt::format(
        "{}  {}: {}{}, {}{}\n", letter++, side.name, count_of(side.profile.num_npus, "NPU"),
        side.system.empty() ? "" : " of " + side.system, count_of(side.profile.steps, "step"),
        side.profile.times ? " of " + format_time(std::llround(side.profile.times->step)) : "");
  }
  return text;
}

// A few of each kind, so that many of one do not hide the others.
std::string differences_text(const Comparison& comparison, bool lists_all) {
  constexpr unsigned kMostOfAKind = 6;
  std::map<Difference::Kind, unsigned> seen;
  std::string text = comparison.differences.empty() ? "" : "\nDifferences\n";
  std::size_t hidden = 0;
  for (const Difference& difference : comparison.differences) {
    if (++seen[difference.kind] > kMostOfAKind && !lists_all) {
      ++hidden;
    } else {
      text += fmt::format("  {}\n", difference.text);
    }
  }
  return text + (hidden == 0 ? ""
                             : fmt::format("  ... and {} more, which --all lists.\n",
                                           format_count(hidden)));
}

}  // namespace

std::string scope_of(const Comparison& comparison) {
  if (!comparison.is_partial) return "one rank and step";
  return comparison.ranks.size() == 1
             ? fmt::format("a step of rank {}", comparison.ranks[0])
             : fmt::format("a step of one of the ranks {}", format_ranks(comparison.ranks));
}

std::string comparison_text(const Comparison& comparison, bool lists_all) {
  Table table("lrrr");
  table.add({"", "A", "B", "B to A"});
  const auto add = [&](const Figure& figure) {
    table.add({figure.what, figure.text(0), figure.text(1),
               figure.values[0] && figure.values[1] ? format_change(figure.change()) : ""});
  };
  for (const Figure& figure : comparison.work) add(figure);
  for (const Comparison::Transfers& row : comparison.traffic) {
    add(row.calls);
    add(row.bytes);
  }
  for (const Figure& figure : comparison.time) add(figure);
  return fmt::format("{}{}\nFor {}\n{}", sides_text(comparison),
                     differences_text(comparison, lists_all), scope_of(comparison), table.text());
}

}  // namespace etforge::api
