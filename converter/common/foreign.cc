#include "etforge/converter/common/foreign.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/base/suggest.h"

namespace etforge {

namespace {

// "1 048 576", "1'048'576" and "1.048.576" as "1,048,576", and "4096,0" as "4096.0".
std::string with_english_marks(std::string_view number) {
  constexpr std::size_t kGroup = 3;
  std::string text(number.substr(number.starts_with('+') ? 1 : 0));
  const std::size_t last = text.find_last_of(".,");
  const bool has_decimal_comma = last != std::string::npos && text[last] == ',' &&
                                 (text.size() != last + kGroup + 1 || text.find('.') < last);
  if (has_decimal_comma || std::ranges::count(text, '.') > 1) std::ranges::replace(text, '.', ',');
  if (has_decimal_comma) text[last] = '.';
  for (const std::string_view mark : {" ", "'", "\u00A0", "\u2009", "\u2019", "\u202F"}) {
    for (std::size_t at = 0; (at = text.find(mark, at)) != std::string::npos;)
      text.replace(at, mark.size(), ",");
  }
  return text;
}

}  // namespace

Diagnostic ForeignText::at(std::string_view part, std::string_view code, std::string message,
                           std::string hint) const {
  const auto offset = static_cast<std::size_t>(part.data() - text.data());
  return {.code = code,
          .message = std::move(message),
          .hint = std::move(hint),
          .location = locate(name, text, offset, part.size())};
}

std::uint64_t ForeignText::whole_number(std::string_view part, std::string_view code,
                                        std::string_view what) const {
  std::optional<std::uint64_t> value = parse_unsigned(part);
  if (!value) value = parse_count(with_english_marks(part));
  if (value && *value <= INT64_MAX) return *value;
  throw Error(
      at(part, code, fmt::format("expected {}, not `{}`", what, part),
         "write a whole number from 0 to below 2^63, without a unit or marks between its digits"));
}

void ForeignText::warn_of_all(std::span<const std::string_view> parts, std::string_view code,
                              std::string_view what, Diagnostics& warnings) const {
  if (parts.empty()) return;
  warnings.push_back(
      as_warning(at(parts[0], code, fmt::format("{} ({} in all)", what, parts.size()))));
}

void ForeignText::check_nodes(Total nodes, const Limits& limits) const {
  if (nodes > limits.max_nodes)
    exceed_limit(name + " gives a rank too many nodes", "max_nodes", limits.max_nodes);
}

ForeignParameters::ForeignParameters(const ForeignOptions& options,
                                     std::span<const std::string> known)
    : values_(options.parameters) {
  for (const auto& [name, value] : values_) {
    if (std::ranges::count(known, name) > 0) continue;
    throw Error(code::kBadSetting, fmt::format("--set {}: this input has no such parameter", name),
                suggest_or_list(name, known));
  }
}

std::optional<std::uint64_t> ForeignParameters::count(const std::string& name) const {
  if (!values_.contains(name)) return std::nullopt;
  const std::optional<std::uint64_t> value = parse_count(values_.at(name));
  if (value.value_or(0) == 0) refuse(name, "a whole number of at least 1");
  return value;
}

std::optional<double> ForeignParameters::megahertz(const std::string& name) const {
  if (!values_.contains(name)) return std::nullopt;
  const std::optional<double> value = parse_megahertz(values_.at(name));
  if (!value) refuse(name, "megahertz, or a frequency such as 1.5GHz");
  return value;
}

std::optional<bool> ForeignParameters::flag(const std::string& name) const {
  if (!values_.contains(name)) return std::nullopt;
  const std::optional<bool> value = parse_boolean(values_.at(name));
  if (!value) refuse(name, "false or true");
  return value;
}

std::optional<std::size_t> ForeignParameters::choice(const std::string& name,
                                                     std::span<const std::string> words) const {
  if (!values_.contains(name)) return std::nullopt;
  const auto found = std::ranges::find(words, bare_letters(values_.at(name)), bare_letters);
  if (found == words.end()) refuse(name, join_words(words, "or"));
  return static_cast<std::size_t>(found - words.begin());
}

void ForeignParameters::refuse(const std::string& name, std::string_view wanted) const {
  throw Error(code::kBadSetting,
              fmt::format("--set {0}={1}: `{0}` takes {2}", name, values_.at(name), wanted));
}

std::string_view trim_blanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\n\f";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);  // npos + 1 is 0.
}

}  // namespace etforge
