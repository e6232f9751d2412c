#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace etforge::api {

// The bundled workloads in and below a folder such as "lib", by their full names.
std::vector<std::string> bundled_workloads_in(std::string_view folder);

// The names that `list` suggests: all that it shows without one, and "lib", "examples", "builtins".
std::vector<std::string> listed_names();

}  // namespace etforge::api
