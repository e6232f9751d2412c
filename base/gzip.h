#pragma once

#include <string>
#include <string_view>

namespace etforge {

// A gzip file without a name or a time, so always the same bytes. `level` goes from 1, the fastest,
// to 9.
std::string gzipped(std::string_view bytes, int level);

}  // namespace etforge
