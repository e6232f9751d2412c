#include "etforge/base/diagnostic_text.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

namespace etforge {
namespace {

constexpr std::size_t kLongestExcerpt = 160;

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

// Replaces control characters, so that names from users' files cannot send terminal commands.
std::string printable(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c == '\t') c = ' ';
    if (static_cast<unsigned char>(c) < ' ' && c != '\n') c = '?';
  }
  return result;
}

std::string excerpt(const TextLocation& location) {
  std::string line = printable(location.line_text);
  std::size_t indent = location.column - 1;
  if (line.size() > kLongestExcerpt) {
    const std::size_t skipped = indent - std::min(indent, kLongestExcerpt / 2);
    line = line.substr(std::min(skipped, line.size()), kLongestExcerpt);
    indent -= skipped;
  }
  const std::size_t length = std::clamp<std::size_t>(location.length, 1, kLongestExcerpt / 2);
  return fmt::format("{:>5} | {}\n      | {}^{}\n", location.line, line, std::string(indent, ' '),
                     std::string(length - 1, '~'));
}

}  // namespace

std::uint32_t count_characters(std::string_view text) {
  return static_cast<std::uint32_t>(std::count_if(text.begin(), text.end(), starts_character));
}

std::string render(const Diagnostic& diagnostic, bool colour) {
  const bool is_error = diagnostic.severity == Severity::kError;
  std::string label = fmt::format("{}[{}]", is_error ? "error" : "warning", diagnostic.code);
  if (colour) label = fmt::format("\x1b[1;{}m{}\x1b[0m", is_error ? 31 : 33, label);

  std::string text;
  const auto& at = diagnostic.location;
  if (at) text = fmt::format("{}:{}:{}: ", at->file, at->line, at->column);
  text += fmt::format("{}: {}\n", label, printable(diagnostic.message));
  if (at) text += excerpt(*at);
  for (const std::string& note : diagnostic.notes) text += fmt::format("  {}\n", printable(note));
  if (!diagnostic.hint.empty()) text += fmt::format("  hint: {}\n", printable(diagnostic.hint));
  return text;
}

TextLocation locate(std::string_view file, std::string_view text, std::size_t offset,
                    std::size_t length) {
  offset = std::min(offset, text.size());
  const std::string_view before = text.substr(0, offset);
  const std::size_t start = before.rfind('\n') + 1;  // npos + 1 is 0.
  const std::size_t end = std::min(text.find('\n', offset), text.size());
  return {.file = std::string(file),
          .line = static_cast<std::uint32_t>(std::count(before.begin(), before.end(), '\n') + 1),
          .column = count_characters(before.substr(start)) + 1,
          .length = count_characters(text.substr(offset, std::min(length, end - offset))),
          .line_text = std::string(text.substr(start, end - start))};
}

std::string format_ranks(std::span<const std::uint32_t> ranks) {
  constexpr int kMostRuns = 8;
  std::string text;
  int runs = 0;
  for (std::size_t first = 0; first < ranks.size();) {
    if (++runs > kMostRuns) return fmt::format("{}, ... ({} in all)", text, ranks.size());
    std::size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", ranks[first]);
    if (last > first) text += fmt::format("-{}", ranks[last]);
    first = last + 1;
  }
  return text;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+=/.,:%@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

std::string join_words(std::span<const std::string> words, std::string_view last) {
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) text += i + 1 == words.size() ? fmt::format(" {} ", last) : ", ";
    text += words[i];
  }
  return text;
}

}  // namespace etforge
