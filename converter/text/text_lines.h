#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

// The lines and cells of a text workload, as editors, scripts and spreadsheets write them. All
// views point into the text that was given.
namespace etforge::text_file {

using Cells = std::vector<std::string_view>;

// Takes the next line that is neither empty nor a comment. The result is empty at the end.
std::string_view take_line(std::string_view& text);

// The words of one of the two lines above the layers.
Cells header_cells(std::string_view line);

// Splits a layer's line at blanks, tabs, semicolons or commas. It picks the separator that gives
// `columns` cells with the reserved column second, or else the one that gives the most cells.
Cells row_cells(std::string_view line, std::size_t columns);

// Whether a cell can be the reserved column, which is a number and usually -1.
bool is_reserved_column(std::string_view cell);

}  // namespace etforge::text_file
