#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace etforge {

// The name and value of each --set argument, in order.
using Settings = std::vector<std::pair<std::string, std::string>>;

// Returns the last value of that name, which is the one that holds, or null.
const std::string* find_setting(const Settings& settings, std::string_view name);
void remove_setting(Settings& settings, std::string_view name);
// Drops the name's earlier values, and puts this one last.
void replace_setting(Settings& settings, std::string_view name, std::string_view value);

}  // namespace etforge
