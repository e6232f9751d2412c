#include "etforge/system/sheet.h"

#include <algorithm>
#include <regex>

#include <fmt/format.h>

#include "etforge/base/ascii.h"
#include "etforge/base/units.h"

namespace etforge {
namespace {

constexpr std::string_view kDigits = "0123456789";

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
}

std::string without_outer_blanks(std::string cell) {
  replace_all(cell, "\u00A0", " ");
  replace_all(cell, "\u202F", " ");
  cell.erase(cell.find_last_not_of(" \t") + 1);
  cell.erase(0, cell.find_first_not_of(" \t"));
  return cell;
}

// Takes one row off `text`. Empty if a quote is never closed.
std::optional<std::vector<std::string>> take_cells(std::string_view& text, char separator) {
  std::vector<std::string> cells(1);
  bool is_quoted = false;
  std::size_t at = 0;
  for (; at < text.size() && (is_quoted || text[at] != '\n'); ++at) {
    const char c = text[at];
    std::string& cell = cells.back();
    if (c == '"' && is_quoted && text.substr(at + 1).starts_with('"')) {
      cell += text[++at];
    } else if (c == '"' && (is_quoted || cell.find_first_not_of(' ') == std::string::npos)) {
      is_quoted = !is_quoted;
    } else if (is_quoted || (c != separator && (separator != ' ' || c != '\t'))) {
      cell += c;
    } else if (separator != ' ' || !cell.empty()) {
      cells.emplace_back();
    }
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  if (is_quoted) return std::nullopt;
  for (std::string& cell : cells) cell = without_outer_blanks(std::move(cell));
  return cells;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

bool adopt_header(std::string_view line, const Sheet::HeaderTest& is_header, Sheet& sheet) {
  for (const char separator : {'\t', ',', ';', ' '}) {
    std::string_view rest = line;
    sheet.columns = take_cells(rest, separator).value_or(std::vector<std::string>());
    for (std::string& column : sheet.columns) column = plain_word(column);
    sheet.separator = separator;
    if (is_header(sheet.columns)) return true;
  }
  return false;
}

// Returns the number's decimal mark, or 0 if it has none or may be grouping thousands with it.
char certain_decimal_mark(std::string_view number) {
  const std::size_t last = number.find_last_of(".,");
  if (last == std::string_view::npos) return 0;
  const std::size_t first = number.find_first_of(".,");
  if (first != last) return number[first] == number[last] ? '\0' : number[last];
  const std::string_view after = number.substr(last + 1);
  const bool may_group = last >= 1 && last <= 3 && number[0] != '0' &&
                         std::min(after.find_first_not_of(kDigits), after.size()) == 3 &&
                         after.find_first_of("eE") != 3;
  return may_group ? '\0' : number[last];
}

// Removes each `mark` that stands between a digit and exactly three more.
void remove_grouping(std::string& number, char mark) {
  for (std::size_t at = number.find(mark, 1); at != std::string::npos;
       at = number.find(mark, at + 1)) {
    const std::size_t end = std::min(number.find_first_not_of(kDigits, at + 1), number.size());
    if (end == at + 4 && kDigits.find(number[at - 1]) != std::string_view::npos)
      number.erase(at, 1);
  }
}

}  // namespace

std::string plain_word(std::string_view text) {
  std::string word = ascii::lower_case(text);
  replace_all(word, "\u00B5", "u");
  replace_all(word, "\u03BC", "u");
  std::erase_if(word, [](char c) { return !ascii::is_letter(c) && !ascii::is_digit(c); });
  return word;
}

std::optional<Sheet> Sheet::parse(std::string_view text, std::string name,
                                  const HeaderTest& is_header) {
  Sheet sheet{.name = std::move(name)};
  std::uint32_t line = 1;
  for (bool has_header = false; !has_header; ++line) {
    if (text.empty()) return std::nullopt;
    const std::string_view next = take_line(text);
    has_header = !next.starts_with('#') && adopt_header(next, is_header, sheet);
  }
  const auto is_empty = [](const std::string& cell) { return cell.empty(); };
  while (!text.empty()) {
    Row row{line};
    // A spreadsheet's error, such as #VALUE! or #N/A, is a cell and no comment.
    static const std::regex error_cell(R"(#[A-Z/0]+[!?]|#N/A)");
    if (text.starts_with('#') && !std::regex_search(text.begin(), text.end(), error_cell,
                                                    std::regex_constants::match_continuous)) {
      std::string_view comment = take_line(text);
      row.cells = take_cells(comment, sheet.separator).value_or(std::vector<std::string>());
      if (row.cells.size() == sheet.columns.size()) sheet.commented_rows.push_back(std::move(row));
      ++line;
      continue;
    }
    const std::string_view before = text;
    std::optional<std::vector<std::string>> cells = take_cells(text, sheet.separator);
    if (!cells) throw sheet.error_at(row, "a quote is never closed");
    line += std::ranges::count(before.substr(0, before.size() - text.size()), '\n');
    row.cells = std::move(*cells);
    while (row.cells.size() > sheet.columns.size() && row.cells.back().empty())
      row.cells.pop_back();
    if (row.cells.size() > sheet.columns.size()) {
      throw sheet.error_at(row,
                           fmt::format("there are {} cells, but the header has {}",
                                       row.cells.size(), sheet.columns.size()),
                           "put quotes around a cell that holds the separator");
    }
    row.cells.resize(sheet.columns.size());
    if (!std::ranges::all_of(row.cells, is_empty) &&
        !std::ranges::equal(row.cells, sheet.columns, {}, plain_word))
      sheet.rows.push_back(std::move(row));
  }
  return sheet;
}

std::optional<std::size_t> Sheet::find(std::string_view column) const {
  const auto found = std::ranges::find(columns, plain_word(column));
  return found == columns.end() ? std::nullopt : std::optional(found - columns.begin());
}

void Sheet::normalise_numbers(std::size_t column) {
  char decimal = 0;
  for (const Row& row : rows) {
    const char own = certain_decimal_mark(row.cells[column]);
    if (own != 0 && decimal != 0 && own != decimal)
      throw error_at(row, fmt::format("`{}` has another decimal mark than the rows above it",
                                      row.cells[column]));
    if (own != 0) decimal = own;
  }
  // Spreadsheets separate cells by semicolons where the comma is the decimal mark.
  const char doubtful = separator == ';' ? '.' : ',';
  for (Row& row : rows) {
    std::string& number = row.cells[column];
    if (decimal == 0 && number.find(doubtful) != std::string::npos)
      throw error_at(
          row, fmt::format("the `{}` in `{}` may mark decimals or thousands", doubtful, number),
          "write the column with a decimal point, and one number with four decimals");
    const bool has_decimal_comma = decimal == ',' || (decimal == 0 && separator == ';');
    const std::size_t end = std::min(number.find(has_decimal_comma ? ',' : '.'), number.size());
    std::string whole = number.substr(0, end);
    for (const char mark : {has_decimal_comma ? '.' : ',', ' ', '\''}) remove_grouping(whole, mark);
    if (end < number.size()) number[end] = '.';
    number.replace(0, end, whole);
  }
}

void Sheet::normalise_counts(std::size_t column) {
  for (Row& row : rows) {
    std::string number = row.cells[column];
    if (number.starts_with('0') || number.find_first_of(". '") > 3) continue;
    for (const char mark : {separator == ';' ? '.' : ',', ' ', '\''}) remove_grouping(number, mark);
    if (parse_unsigned(number)) row.cells[column] = std::move(number);
  }
}

Error Sheet::error_at(const Row& row, std::string_view message, std::string hint) const {
  return {code::kBadSystem, fmt::format("{}, line {}: {}", name, row.line, message),
          std::move(hint)};
}

}  // namespace etforge
