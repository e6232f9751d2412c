#pragma once

#include <map>
#include <string>

#include "etforge/input/input.h"

namespace etforge {

// What the options say of the system, and what --set says of the input itself.
struct SortedSettings {
  PlatformRequest platform;
  std::map<std::string, std::string> parameters;
};
SortedSettings sort_settings(const InputOptions& options);
// For an INPUT with fixed ranks. Throws Error on any parameter, saying that `name` is `what`.
SortedSettings sort_settings_for_traces(const InputOptions& options, const std::string& name,
                                        std::string_view what);

// Throws Error if there is a --comm_group, for an INPUT that is `what` and so has its own groups.
void refuse_group_file(const InputOptions& options, const std::string& name, std::string_view what);

// Whether any flag concerns the platform, which is then checked even if the command needs none.
bool speaks_of_platform(const PlatformRequest& request);

}  // namespace etforge
