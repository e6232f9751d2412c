#pragma once

#include <string>
#include <utility>
#include <vector>

namespace etforge {

// The name and value of each --set argument, in order.
using Settings = std::vector<std::pair<std::string, std::string>>;

}  // namespace etforge
