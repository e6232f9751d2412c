#include "etforge/search/ranges.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>

#include <fmt/format.h>

#include "etforge/base/diagnostic.h"
#include "etforge/base/units.h"

namespace etforge {
namespace {

struct Amount {
  static std::optional<Amount> parse(std::string_view text) {
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
    return Amount{number, {end, text.end()}};
  }

  double number = 0;
  std::string_view unit;
};

// The units in which the values of a range are written, by their size in the smallest of them.
using UnitLadder = std::map<double, std::string>;

long double size_of_unit(const Unit& unit) {
  return static_cast<long double>(unit.numerator) / static_cast<long double>(unit.denominator);
}

// Converts the amounts to the smallest of their units. The ladder has their units and the like
// ones between them, as MiB is between KiB and GiB. It is empty if they measure different things.
UnitLadder unify_units(const std::vector<Amount*>& amounts) {
  const std::string_view usual = amounts.back()->unit;
  for (Amount* amount : amounts) {
    if (amount->number == 0 && amount->unit.empty()) amount->unit = usual;
  }
  if (std::ranges::all_of(amounts, [&](const Amount* amount) { return amount->unit == usual; }))
    return {{1, std::string(usual)}};

  std::vector<long double> sizes;
  const std::optional<Unit> usual_unit = find_unit(usual);
  for (const Amount* amount : amounts) {
    const std::optional<Unit> unit = find_unit(amount->unit);
    if (!unit || !usual_unit || unit->measure != usual_unit->measure) return {};
    sizes.push_back(size_of_unit(*unit));
  }
  const auto [least, most] = std::ranges::minmax(sizes);
  UnitLadder ladder;
  for (std::size_t i = 0; i < amounts.size(); ++i) {
    const auto size = static_cast<double>(sizes[i] / least);
    amounts[i]->number *= size;
    ladder.try_emplace(size, amounts[i]->unit);
  }
  const std::string largest = ladder.rbegin()->second;
  // The second is the only largest unit that has no prefix to replace.
  const std::string stem = largest == "s" ? largest : largest.substr(1);
  for (const char prefix : std::string_view("KMGTum")) {
    const std::optional<Unit> unit = find_unit(prefix + stem);
    if (unit && unit->measure == usual_unit->measure && size_of_unit(*unit) > least &&
        size_of_unit(*unit) < most)
      ladder.try_emplace(static_cast<double>(size_of_unit(*unit) / least), prefix + stem);
  }
  return ladder;
}

std::string amount_text(double value, const UnitLadder& ladder) {
  constexpr double kRounding = 1e-14;
  for (auto unit = ladder.rbegin(); value != 0 && unit != ladder.rend(); ++unit) {
    const double count = value / unit->first;
    if (std::abs(count - std::round(count)) <= kRounding * std::abs(count))
      return fmt::format("{:.0f}{}", count, unit->second);
  }
  // Only a fraction has rounding errors to hide.
  return fmt::format("{:.12g}{}", value, ladder.begin()->second);
}

[[noreturn]] void refuse_range(std::string_view text) {
  throw Error(
      code::kUsage, fmt::format("`{}` is no range", text),
      "write FIRST:LAST, FIRST:LAST:STEP or FIRST:LAST:x2, rising and in units of one kind");
}

}  // namespace

bool starts_with_number(std::string_view text) { return Amount::parse(text).has_value(); }

std::vector<std::string> values_of_range(std::string_view text, std::size_t most) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos || std::ranges::count(text, ':') > 2) refuse_range(text);
  const std::string_view rest = text.substr(colon + 1);
  const std::size_t second_colon = rest.find(':');
  const bool has_step = second_colon != std::string_view::npos;
  const std::string_view stride = has_step ? rest.substr(second_colon + 1) : "1";
  const bool multiplies = stride.starts_with('*') || stride.starts_with('x');
  std::optional<Amount> first = Amount::parse(text.substr(0, colon));
  std::optional<Amount> last = Amount::parse(rest.substr(0, second_colon));
  std::optional<Amount> step = Amount::parse(stride.substr(multiplies ? 1 : 0));
  if (!first || !last || !step) refuse_range(text);
  std::vector<Amount*> amounts = {&*first, &*last};
  if (has_step && !multiplies) amounts.push_back(&*step);
  const UnitLadder ladder = unify_units(amounts);
  if (ladder.empty() || last->number < first->number ||
      !(multiplies ? step->unit.empty() && step->number > 1 && first->number > 0
                   : step->number > 0))
    refuse_range(text);

  // The slack keeps the last value of 0:0.3:0.1 despite rounding, and stays below a whole step.
  const double last_step = multiplies ? last->number * (step->number - 1) : step->number;
  const double end =
      last->number +
      std::min(1e-9 * std::max(std::abs(first->number), std::abs(last->number)), last_step / 2);
  std::vector<std::string> values;
  while (values.size() < most) {
    const auto steps = static_cast<double>(values.size());
    const double value = multiplies ? first->number * std::pow(step->number, steps)
                                    : first->number + steps * step->number;
    if (value > end) break;
    const bool misses_zero = !multiplies && steps > 0 && std::abs(value) < 1e-9 * step->number;
    values.push_back(amount_text(misses_zero ? 0 : value, ladder));
  }
  return values;
}

}  // namespace etforge
