// The ranges among the values that a sweep varies.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace etforge {

// Whether the text is a number, with or without a unit.
bool starts_with_number(std::string_view text);

// Returns the values of "8:32", "100Gb/s:1Tb/s:100Gb/s" or "1KiB:1GiB:x4", but at most `most`. A
// range in one unit keeps it, and in any other each value has the largest unit that leaves it
// whole. Throws Error if the text is no range.
std::vector<std::string> values_of_range(std::string_view text, std::size_t most);

}  // namespace etforge
