#include "etforge/converter/text/text_lines.h"

#include <algorithm>
#include <utility>

#include "etforge/base/ascii.h"

namespace etforge::text_file {
namespace {

constexpr std::string_view kBlanks = " \t\f";
// What a spreadsheet puts around a line that has fewer cells than the others.
constexpr std::string_view kPadding = " \t\f,;\"";
constexpr std::string_view kNoBreakSpace = "\u00A0";

// The length of the character that starts `text`, if it is one of `set`, and else 0. A no-break
// space counts as a space.
std::size_t length_in(std::string_view set, std::string_view text) {
  if (text.starts_with(kNoBreakSpace)) return set.starts_with(' ') ? kNoBreakSpace.size() : 0;
  return !text.empty() && set.find(text[0]) != std::string_view::npos ? 1 : 0;
}

std::string_view without_leading(std::string_view set, std::string_view text) {
  while (const std::size_t length = length_in(set, text)) text.remove_prefix(length);
  return text;
}

std::string_view trimmed(std::string_view set, std::string_view text) {
  text = without_leading(set, text);
  while (!text.empty()) {
    const std::size_t last = text.ends_with(kNoBreakSpace) ? kNoBreakSpace.size() : 1;
    if (length_in(set, text.substr(text.size() - last)) == 0) break;
    text.remove_suffix(last);
  }
  return text;
}

bool starts_comment(std::string_view text) {
  return text.starts_with('#') || text.starts_with("//");
}

std::string_view without_comment(std::string_view line) {
  for (std::size_t at = 1; at < line.size(); ++at) {
    if (starts_comment(line.substr(at)) && length_in(kPadding, line.substr(at - 1)) > 0)
      return line.substr(0, at);
  }
  return line;
}

// The length of the quoted text that `text` starts with, or 0. Two quotes in it stand for one.
std::size_t quoted_length(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('\'')) return 0;
  for (std::size_t at = text.find(text[0], 1); at != std::string_view::npos;
       at = text.find(text[0], at + 2)) {
    if (!text.substr(at + 1).starts_with(text[0])) return at + 1;
  }
  return 0;
}

// Empty cells count only between others, and only where commas or semicolons separate them.
Cells split(std::string_view line, std::string_view separators) {
  Cells cells;
  for (line = trimmed(kBlanks, line); !line.empty(); line = without_leading(kBlanks, line)) {
    const std::size_t quoted = quoted_length(line);
    std::size_t end = quoted;
    while (end < line.size() && length_in(separators, line.substr(end)) == 0) ++end;
    std::string_view cell = trimmed(kBlanks, line.substr(0, end));
    if (quoted > 0 && quoted == cell.size()) cell = trimmed(kBlanks, cell.substr(1, quoted - 2));
    if (!cell.empty() || !cells.empty()) cells.push_back(cell);
    line.remove_prefix(end + length_in(separators, line.substr(end)));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

}  // namespace

std::string_view take_line(std::string_view& text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const std::string_view content = without_leading(kPadding, line);
    // Excel's way to name the separator.
    const bool names_separator = content.starts_with("sep=") && content.size() <= 5;
    if (!content.empty() && !starts_comment(content) && !names_separator) return line;
  }
  return text;
}

Cells header_cells(std::string_view line) {
  line = trimmed(kPadding, without_comment(line));
  // Commas separate the words unless all of them stand between digits, as in "1,024".
  bool commas_separate = false;
  for (std::size_t at = line.find(','); at != std::string_view::npos; at = line.find(',', at + 1)) {
    commas_separate =
        commas_separate || !ascii::is_digit(line[at - 1]) || !ascii::is_digit(line[at + 1]);
  }
  const std::string_view separators = commas_separate ? kPadding : " \t\f;\"";
  Cells words;
  while (!line.empty()) {
    std::size_t end = 0;
    while (end < line.size() && length_in(separators, line.substr(end)) == 0) ++end;
    words.push_back(line.substr(0, end));
    line = without_leading(separators, line.substr(end));
  }
  return words;
}

Cells row_cells(std::string_view line, std::size_t columns) {
  Cells most;
  // What looks like a comment may also be a part of the name.
  for (const bool has_comment : {true, false}) {
    for (const std::string_view separators : {kBlanks, {"\t"}, {";"}, {","}}) {
      Cells cells = split(has_comment ? without_comment(line) : line, separators);
      if (cells.size() == columns && is_reserved_column(cells[1])) return cells;
      if (has_comment && cells.size() > most.size()) most = std::move(cells);
    }
  }
  return most;
}

bool is_reserved_column(std::string_view cell) {
  for (const std::string_view sign : {"-", "+", "\u2212"}) {
    if (cell.starts_with(sign)) cell.remove_prefix(sign.size());
  }
  return !cell.empty() && ascii::is_digit(cell[0]) && ascii::is_digit(cell.back()) &&
         cell.find_first_not_of("0123456789.,eE+") == std::string_view::npos;
}

}  // namespace etforge::text_file
