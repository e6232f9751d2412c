#include "etforge/base/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "etforge/base/ascii.h"

namespace etforge {
namespace {

using namespace measures;

struct NamedUnit {
  std::string_view name;
  Measure measure;
  std::int64_t scale;
};

constexpr std::int64_t kKilo = 1000;
constexpr std::int64_t kMega = kKilo * kKilo;
constexpr std::int64_t kGiga = kMega * kKilo;
constexpr std::int64_t kTera = kGiga * kKilo;

constexpr auto kUnits = std::to_array<NamedUnit>({
    {"B", kBytes, 1},           {"KB", kBytes, kKilo},
    {"MB", kBytes, kMega},      {"GB", kBytes, kGiga},
    {"TB", kBytes, kTera},      {"KiB", kBytes, 1LL << 10},
    {"MiB", kBytes, 1LL << 20}, {"GiB", kBytes, 1LL << 30},
    {"TiB", kBytes, 1LL << 40}, {"Mb", kBytes, kMega / 8},
    {"Gb", kBytes, kGiga / 8},  {"Tb", kBytes, kTera / 8},
    {"ns", kTime, 1},           {"us", kTime, kKilo},
    {"ms", kTime, kMega},       {"s", kTime, kGiga},
    {"FLOP", kFlops, 1},        {"KFLOP", kFlops, kKilo},
    {"MFLOP", kFlops, kMega},   {"GFLOP", kFlops, kGiga},
    {"TFLOP", kFlops, kTera},   {"PFLOP", kFlops, kTera* kKilo},
});

// Units that are read, but that messages and files do not use.
constexpr auto kRareUnits = std::to_array<NamedUnit>({
    {"kB", kBytes, kKilo},
    {"PB", kBytes, kTera* kKilo},
    {"kiB", kBytes, 1LL << 10},
    {"PiB", kBytes, 1LL << 50},
    {"kb", kBytes, kKilo / 8},
    {"Kb", kBytes, kKilo / 8},
    {"nsec", kTime, 1},
    {"usec", kTime, kKilo},
    {"\u00B5s", kTime, kKilo},
    {"\u03BCs", kTime, kKilo},
    {"msec", kTime, kMega},
    {"sec", kTime, kGiga},
});

using ascii::lower_case;

// The factor of "", "k", "m" (mega) and so on up to "e", or of "ki" and its like.
std::optional<std::int64_t> factor_of(std::string_view prefix) {
  if (prefix.empty()) return 1;
  const std::size_t place = std::string_view("kmgtpe").find(prefix[0]);
  if (place == std::string_view::npos || (prefix.size() > 1 && prefix.substr(1) != "i"))
    return std::nullopt;
  std::int64_t factor = 1;
  for (std::size_t i = 0; i <= place; ++i) factor *= prefix.size() > 1 ? 1024 : kKilo;
  return factor;
}

// Finds a spelled-out unit such as "Gbit" or "TFlops". Case matters in two places: "Bps" is bytes
// and "bps" is bits, and "FLOPs" is an amount while "FLOPS" is a rate.
std::optional<Unit> find_spelled_out(std::string_view name) {
  struct Stem {
    std::string_view word;
    Measure measure;
    std::int64_t denominator;
  };
  static constexpr auto kStems = std::to_array<Stem>({{"bit", kBytes, 8},
                                                      {"bits", kBytes, 8},
                                                      {"byte", kBytes, 1},
                                                      {"bytes", kBytes, 1},
                                                      {"bps", kBandwidth, 8 * kGiga},
                                                      {"flop", kFlops, 1},
                                                      {"flops", kFlopRate, kGiga},
                                                      {"ops", kFlopRate, kGiga}});
  if (name.ends_with("BPS")) return std::nullopt;
  const std::string lower =
      lower_case(name.ends_with("FLOPs") ? name.substr(0, name.size() - 1) : name);
  for (const Stem& stem : kStems) {
    if (!lower.ends_with(stem.word)) continue;
    if (const auto factor = factor_of(lower.substr(0, lower.size() - stem.word.size())))
      return Unit{stem.measure, *factor, name.ends_with("Bps") ? kGiga : stem.denominator};
  }
  return std::nullopt;
}

std::optional<Unit> find_named(std::string_view name) {
  for (const auto units :
       {std::span<const NamedUnit>(kUnits), std::span<const NamedUnit>(kRareUnits)}) {
    const auto found = std::ranges::find(units, name, &NamedUnit::name);
    if (found != units.end()) return Unit{found->measure, found->scale};
  }
  return find_spelled_out(name);
}

// Text that was pasted from a data sheet may have no-break or thin spaces.
std::string without_blanks(std::string_view text) {
  std::string kept(text);
  for (const std::string_view blank : {" ", "\t", "\u00A0", "\u2009", "\u202F"}) {
    for (std::size_t at = 0; (at = kept.find(blank, at)) != std::string::npos;)
      kept.erase(at, blank.size());
  }
  return kept;
}

std::string scaled(double value, double step, std::span<const std::string_view> names) {
  std::size_t index = 0;
  for (; std::abs(value) >= step && index + 1 < names.size(); ++index) value /= step;
  return fmt::format("{:.4g} {}", value, names[index]);
}

// "12,345.6 MB" as "12345.6 MB". Commas in other places stay.
std::string without_thousands_commas(std::string_view text) {
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789,"));
  std::string digits;
  for (std::size_t i = 0; i < number.size(); ++i) {
    const bool has_comma = (number.size() - i) % 4 == 0;
    if ((number[i] == ',') != has_comma || number[0] == ',' || number[0] == '0')
      return std::string(text);
    if (!has_comma) digits += number[i];
  }
  return digits.append(text.substr(number.size()));
}

template <typename Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace

std::string describe(Measure measure) {
  if (measure == kPlain) return "a plain number";
  if (measure == kBytes) return "a size in bytes";
  if (measure == kTime) return "a time";
  if (measure == kFlops) return "a number of FLOPs";
  if (measure == kBandwidth) return "a bandwidth";
  if (measure == kFlopRate) return "a rate of FLOPs";
  return fmt::format("a quantity in B^{} ns^{} FLOP^{}", measure.bytes, measure.time,
                     measure.flops);
}

std::optional<Unit> find_unit(std::string_view name) {
  const std::size_t slash = name.find('/');
  const std::optional<Unit> top = find_named(name.substr(0, slash));
  if (!top || slash == std::string_view::npos) return top;
  const std::optional<Unit> bottom = find_named(name.substr(slash + 1));
  if (!bottom || bottom->measure != kTime) return std::nullopt;
  // Accept "TFLOPS/s", although "TFLOPS" is already per second.
  if (top->measure == kFlopRate && bottom->numerator == kGiga) return top;
  if (top->measure.time != 0) return std::nullopt;
  Unit unit{top->measure, top->numerator, top->denominator * bottom->numerator};
  unit.measure.time = -1;
  return unit;
}

std::vector<std::string> unit_names() {
  std::vector<std::string> names;
  names.reserve(kUnits.size());
  for (const NamedUnit& unit : kUnits) names.emplace_back(unit.name);
  return names;
}

std::optional<double> parse_quantity(std::string_view text, Measure measure) {
  std::string plain = without_thousands_commas(text);
  std::erase(plain, '_');
  const std::string_view rest = plain;
  double value = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), value);
  if (error != std::errc() || !std::isfinite(value)) return std::nullopt;
  std::string name = without_blanks({end, rest.end()});
  // Data sheets also write "TFLOPs" for a rate.
  if (measure == kFlopRate && name.ends_with("FLOPs")) name += "/s";
  const std::optional<Unit> unit = find_unit(name);
  if (!unit || unit->measure != measure) return std::nullopt;
  return value * (static_cast<double>(unit->numerator) / static_cast<double>(unit->denominator));
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
  return parse_whole_text<std::uint64_t>(text);
}

std::optional<double> parse_double(std::string_view text) {
  const std::optional<double> value = parse_whole_text<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<double> parse_percent(std::string_view text) {
  if (!text.ends_with('%')) return std::nullopt;
  text.remove_suffix(1);
  return parse_double(text.substr(0, text.find_last_not_of(' ') + 1));
}

std::optional<std::uint64_t> parse_count(std::string_view text) {
  std::string digits = without_thousands_commas(text);
  std::erase(digits, '_');
  if (const std::optional<std::uint64_t> whole = parse_unsigned(digits)) return whole;
  // Refuse "1.000" as ambiguous: in much of the world it means a thousand.
  const std::size_t point = digits.find('.');
  if (point <= 3 && digits.size() == point + 4 && digits[0] != '0' &&
      digits.find_first_of("eE") == std::string::npos)
    return std::nullopt;
  const double value = parse_double(digits).value_or(-1);
  if (value < 0 || value > 0x1p53 || value != std::floor(value)) return std::nullopt;
  return static_cast<std::uint64_t>(value);
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  return std::nullopt;
}

std::string bare_letters(std::string_view word) {
  std::string letters = lower_case(word);
  std::erase_if(letters, [](char c) { return c == '-' || c == '_'; });
  return letters;
}

std::optional<double> parse_megahertz(std::string_view given) {
  std::string text = lower_case(without_blanks(without_thousands_commas(given)));
  double scale = 1;
  for (const auto& [unit, megahertz] :
       {std::pair<std::string_view, double>("ghz", 1e3), {"mhz", 1}, {"khz", 1e-3}, {"hz", 1e-6}}) {
    if (!text.ends_with(unit)) continue;
    text.resize(text.size() - unit.size());
    scale = megahertz;
    break;
  }
  const double value = parse_double(text).value_or(0) * scale;
  return value >= 1e-6 && value <= 1e12 ? std::optional(value) : std::nullopt;
}

std::string to_decimal(Total value) { return fmt::format("{}", value); }

std::string format_count(Total value) {
  std::string digits = to_decimal(value);
  for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string format_bytes(Total value) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"});
  return scaled(static_cast<double>(value), 1024, kNames);
}

std::string format_flops(Total value) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"FLOP", "KFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP", "EFLOP", "ZFLOP"});
  return scaled(static_cast<double>(value), 1000, kNames);
}

std::string format_time(Nanoseconds value) {
  constexpr auto kNames = std::to_array<std::string_view>({"ns", "us", "ms", "s"});
  return scaled(static_cast<double>(value), 1000, kNames);
}

std::string count_of(Total count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  if (noun.ends_with("cy")) {
    return fmt::format("{} {}ies", format_count(count), noun.substr(0, noun.size() - 1));
  }
  return fmt::format("{} {}{}", format_count(count), noun, noun.ends_with('s') ? "es" : "s");
}

}  // namespace etforge
