#include "etforge/base/version.h"

namespace etforge {

std::string_view tool_version() { return ETFORGE_VERSION; }

}  // namespace etforge
