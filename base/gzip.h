#pragma once

#include <string>
#include <string_view>

namespace etforge {

// Compresses to gzip with no file name or timestamp, so the output is reproducible. `level` goes
// from 1, the fastest, to 9.
std::string gzipped(std::string_view bytes, int level);

}  // namespace etforge
