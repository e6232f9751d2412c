#pragma once

#include <string_view>

namespace etforge {

std::string_view tool_version();

}  // namespace etforge
