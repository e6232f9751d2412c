// Reads the keys and values of systems and stacks. Each function names `key` in the Error that it
// throws.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "etforge/base/units.h"

namespace etforge {

// Bounds on a system's sizes, rates and times, so that derived values stay finite. Times may be 0.
inline constexpr double kSmallestQuantity = 1e-9;
inline constexpr double kLargestQuantity = 1e18;

// Splits "a.b.c" into {"a", "b.c"}.
std::pair<std::string_view, std::string_view> split_key(std::string_view key);

[[noreturn]] void unknown_key(std::string_view key, std::string_view section,
                              const std::vector<std::string>& known);

double read_quantity(std::string_view key, std::string_view text, Measure measure,
                     std::string_view example, bool may_be_zero = false);
// A number of at most 1 may be written as a percentage.
double read_number(std::string_view key, std::string_view text, double least, double most);
double read_share(std::string_view key, std::string_view text);
bool read_boolean(std::string_view key, std::string_view text);
// Returns the index of `text` in `names`, whatever its case and punctuation.
std::size_t read_choice(std::string_view what, std::string_view text,
                        const std::vector<std::string>& names);
// 4, 4:1 and 1:4 are the same, since people write all three.
double read_oversubscription(std::string_view key, std::string_view text);

// Formats `value` in the first of `units` that reads back exactly. The last must be the base unit.
std::string exact_text(double value, std::initializer_list<std::string_view> units);

}  // namespace etforge
