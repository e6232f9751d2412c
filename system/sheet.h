// A table of text with a header, as a script or a spreadsheet saves it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/base/diagnostic.h"

namespace etforge {

// Only the letters and digits, in lower case, so that "Time (µs)" and "time_us" compare equal.
std::string plain_word(std::string_view text);

struct Sheet {
  struct Row {
    std::uint32_t line = 0;
    std::vector<std::string> cells;  // One for each column, without quotes or outer blanks.
  };
  using HeaderTest = std::function<bool(const std::vector<std::string>& columns)>;

  std::string name;                  // Of its file, for messages.
  std::vector<std::string> columns;  // As plain_word() gives them.
  std::vector<Row> rows;
  std::vector<Row> commented_rows;  // Lines that start with `#`, but have a cell for each column.
  char separator = '\t';

  // Cells are separated by tabs, commas, semicolons or blanks. The header is the first line that
  // passes `is_header`, and the result is empty if none does. It skips the lines above the header,
  // repeats of it, empty rows and lines that start with `#`. Throws Error for a damaged row.
  static std::optional<Sheet> parse(std::string_view text, std::string name,
                                    const HeaderTest& is_header);

  std::optional<std::size_t> find(std::string_view column) const;
  // Rewrites a column's numbers with a decimal point and without thousands separators. Throws Error
  // if its cells do not tell what a comma means.
  void normalise_numbers(std::size_t column);
  // Removes the blanks that mark thousands in a column of whole numbers, and the points too if the
  // separator says that commas mark decimals.
  void normalise_counts(std::size_t column);
  // An error that names the file and the row's line.
  Error error_at(const Row& row, std::string_view message, std::string hint = {}) const;
};

}  // namespace etforge
