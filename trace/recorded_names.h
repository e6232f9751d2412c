// The names of the nodes that a conversion adds for time which no recorded event covers.
#pragma once

#include <string_view>

namespace etforge {

inline constexpr std::string_view kStartOffset = "(start offset)";
inline constexpr std::string_view kLaunchDelay = "(launch delay)";
inline constexpr std::string_view kBetweenOperators = "(between operators)";
// Ends the name of an operator's time after a launch or a wait inside it.
inline constexpr std::string_view kContinued = " (continued)";

// Returns a node's name without kContinued.
constexpr std::string_view operator_name(std::string_view name) {
  return name.ends_with(kContinued) ? name.substr(0, name.size() - kContinued.size()) : name;
}

}  // namespace etforge
