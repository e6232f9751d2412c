#include "etforge/base/units.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <span>

#include <fmt/format.h>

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

const NamedUnit* find_named(std::string_view name) {
  const auto* found = std::ranges::find(kUnits, name, &NamedUnit::name);
  return found == kUnits.end() ? nullptr : found;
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
  const NamedUnit* top = find_named(name.substr(0, slash));
  if (!top) return std::nullopt;
  Unit unit{.measure = top->measure, .numerator = top->scale};
  if (slash == std::string_view::npos) return unit;
  const NamedUnit* bottom = find_named(name.substr(slash + 1));
  if (!bottom || bottom->measure != kTime || top->measure == kTime) return std::nullopt;
  unit.measure.time = -1;
  unit.denominator = bottom->scale;
  return unit;
}

std::vector<std::string> unit_names() {
  std::vector<std::string> names;
  names.reserve(kUnits.size());
  for (const NamedUnit& unit : kUnits) names.emplace_back(unit.name);
  return names;
}

std::optional<double> parse_quantity(std::string_view text, Measure measure) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || !std::isfinite(value)) return std::nullopt;
  std::string_view name(end, text.end());
  name.remove_prefix(std::min(name.find_first_not_of(" \t"), name.size()));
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

std::optional<std::uint64_t> parse_count(std::string_view text) {
  std::string digits = without_thousands_commas(text);
  std::erase(digits, '_');
  if (const std::optional<std::uint64_t> whole = parse_unsigned(digits)) return whole;
  // In much of the world, 1.000 is a thousand.
  const std::size_t point = digits.find('.');
  if (point <= 3 && digits.size() == point + 4 && digits[0] != '0' &&
      digits.find_first_of("eE") == std::string::npos)
    return std::nullopt;
  const double value = parse_double(digits).value_or(-1);
  if (value < 0 || value > 0x1p53 || value != std::floor(value)) return std::nullopt;
  return static_cast<std::uint64_t>(value);
}

std::optional<double> parse_megahertz(std::string_view given) {
  std::string text;
  for (const char c : given) {
    if (c != ' ') text += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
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
