#pragma once

#include <string>

namespace etforge {

// Quotes the text where CSV needs it, and keeps a spreadsheet from taking it for a formula.
std::string csv_cell(std::string text);

}  // namespace etforge
