#include "etforge/simulator_bridge/runner/astra_log.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "etforge/base/diagnostic.h"

namespace etforge {
namespace {

constexpr std::string_view kTypeKey = ", node->type=";

// Finds `word` at the start of the line or after a blank, since the logger may add a prefix.
std::size_t find_word(std::string_view line, std::string_view word) {
  const std::size_t at = line.find(word);
  return at != std::string_view::npos && (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t')
             ? at
             : std::string_view::npos;
}

// Parses the three numbers and the name that follow the word, each written as key=value.
std::optional<LogEvent> parse_fields(std::string_view rest) {
  std::array<std::uint64_t, 3> numbers{};
  for (std::uint64_t& number : numbers) {
    const std::size_t equals = rest.find('=');
    const std::size_t comma = rest.find(',', equals);
    if (comma == std::string_view::npos) return std::nullopt;
    std::string_view digits = rest.substr(equals + 1, comma - equals - 1);
    digits = digits.substr(0, digits.find_last_not_of(" \t") + 1);
    digits.remove_prefix(std::min(digits.find_first_not_of(" \t"), digits.size()));
    const std::optional<std::uint64_t> value = parse_unsigned(digits);
    if (!value) return std::nullopt;
    number = *value;
    rest.remove_prefix(comma + 1);
  }
  const std::size_t equals = rest.find('=');
  if (equals == std::string_view::npos || numbers[0] > INT32_MAX || numbers[1] > INT64_MAX)
    return std::nullopt;
  LogEvent event{.rank = static_cast<Rank>(numbers[0]),
                 .tick = numbers[1],
                 .node = numbers[2],
                 .name = rest.substr(equals + 1)};
  event.name = event.name.substr(0, event.name.find_last_not_of(" \t") + 1);
  if (const std::size_t at = event.name.rfind(kTypeKey); at != std::string_view::npos) {
    const std::optional<std::uint64_t> type =
        parse_unsigned(event.name.substr(at + kTypeKey.size()));
    if (type && *type < kNodeTypes) event.type = static_cast<NodeType>(*type);
    if (type) event.name = event.name.substr(0, at);
  }
  return event;
}

}  // namespace

void read_astra_log(std::string_view text, const std::string& name,
                    const std::function<void(const LogEvent&)>& visit) {
  for (std::uint64_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const std::size_t issue = find_word(line, "issue,");
    const std::size_t start = std::min(issue, find_word(line, "callback,"));
    if (start == std::string_view::npos) continue;
    std::optional<LogEvent> event = parse_fields(line.substr(start));
    if (!event) {
      throw Error(
          code::kBadLog,
          fmt::format("line {} of {} lacks an NPU, a cycle, a node's id or its name", number, name),
          "a line reads `issue,sys->id=0, tick=10, node->id=2, node->name=x`");
    }
    event->is_issue = start == issue;
    event->line = number;
    visit(*event);
  }
}

}  // namespace etforge
