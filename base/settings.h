#pragma once

#include <string>
#include <utility>
#include <vector>

namespace etforge {

// Names and values as after --set, in order.
using Settings = std::vector<std::pair<std::string, std::string>>;

}  // namespace etforge
