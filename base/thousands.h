#pragma once

#include <string_view>

namespace etforge {

// Checks a comma-separated list. Throws Error if a comma looks like a thousands separator: before a
// leading zero, as in "0-1,023", or between a bare number and one with a unit, as in "1,536MiB".
void refuse_thousands_commas(std::string_view list);

}  // namespace etforge
