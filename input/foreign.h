#pragma once

#include <cstdint>
#include <optional>

#include "etforge/trace/rank_files.h"

namespace etforge {

// Inputs that are one text file in a language other than etforge's.
enum class ForeignKind : std::uint8_t { kTextWorkload, kFlexFlow, kJsonTraces };

// By the start of its content. Empty for anything else, and for a pipe, which can be read only
// once.
std::optional<ForeignKind> detect_foreign(const Path& path);

// As find_group_file(), but passes over an export of the traces that is called <prefix>.json.
std::optional<Path> own_group_file(const RankFiles& files);

}  // namespace etforge
