#include "etforge/system/keys.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/diagnostic.h"
#include "etforge/base/suggest.h"
#include "etforge/system/sheet.h"

namespace etforge {

std::pair<std::string_view, std::string_view> split_key(std::string_view key) {
  const std::size_t dot = key.find('.');
  if (dot == std::string_view::npos) return {key, {}};
  return {key.substr(0, dot), key.substr(dot + 1)};
}

void unknown_key(std::string_view key, std::string_view section,
                 const std::vector<std::string>& known) {
  throw Error(code::kBadSystem,
              key.empty()
                  ? fmt::format("{} has keys of its own, and takes no single value", section)
                  : fmt::format("{} has no key `{}`", section, key),
              suggest_or_list(key, known));
}

double read_quantity(std::string_view key, std::string_view text, Measure measure,
                     std::string_view example, bool may_be_zero) {
  // Text that was pasted from a data sheet may have a no-break space before its unit.
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  std::string plain(text);
  if (const std::size_t at = plain.find(kNoBreakSpace); at != std::string::npos)
    plain.replace(at, kNoBreakSpace.size(), " ");
  const std::optional<double> value = parse_quantity(plain, measure);
  if (!value) {
    throw Error(
        code::kBadSystem,
        fmt::format("`{}` must be {} with its unit, but it is `{}`", key, describe(measure), text),
        fmt::format("write it like `{}`", example));
  }
  if (*value < (may_be_zero || measure == measures::kTime ? 0 : kSmallestQuantity) ||
      *value > kLargestQuantity) {
    throw Error(code::kBadSystem, fmt::format("`{}` cannot be {}", key, text));
  }
  return *value;
}

double read_number(std::string_view key, std::string_view text, double least, double most) {
  const std::optional<double> percent = most == 1 ? parse_percent(text) : std::nullopt;
  const std::optional<double> value = percent ? *percent / 100 : parse_double(text);
  if (!value || !(*value >= least && *value <= most)) {
    throw Error(code::kBadSystem, fmt::format("`{}` must be a number from {} to {}, but it is `{}`",
                                              key, least, most, text));
  }
  return *value;
}

bool read_boolean(std::string_view key, std::string_view text) {
  if (const std::optional<bool> value = parse_boolean(text)) return *value;
  throw Error(code::kBadSystem,
              fmt::format("`{}` must be true or false, but it is `{}`", key, text));
}

std::size_t read_choice(std::string_view what, std::string_view text,
                        const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, plain_word(text), plain_word);
  if (found != names.end()) return found - names.begin();
  throw Error(code::kBadSystem, fmt::format("there is no {} `{}`", what, text),
              suggest_or_list(text, names));
}

double read_share(std::string_view key, std::string_view text) {
  return read_number(key, text, 1e-6, 1);
}

double read_oversubscription(std::string_view key, std::string_view text) {
  constexpr double kLargest = 1e4;
  const std::size_t colon = text.find(':');
  double ratio = parse_double(text.substr(0, colon)).value_or(0);
  if (colon != std::string_view::npos) {
    ratio /= parse_double(text.substr(colon + 1)).value_or(0);
    ratio = std::max(ratio, 1 / ratio);
  }
  if (!(ratio >= 0.1 && ratio <= kLargest))
    throw Error(code::kBadSystem,
                fmt::format("`{}` must be a ratio such as 4 or 4:1, from 0.1 to 10,000, not `{}`",
                            key, text));
  return ratio;
}

std::string exact_text(double value, std::initializer_list<std::string_view> units) {
  std::string text;
  for (const std::string_view name : units) {
    const Unit unit = *find_unit(name);
    const double scaled =
        value / (static_cast<double>(unit.numerator) / static_cast<double>(unit.denominator));
    text = fmt::format("{} {}", scaled, name);
    if (scaled >= 1 && parse_quantity(text, unit.measure) == value) break;
  }
  return text;
}

}  // namespace etforge
