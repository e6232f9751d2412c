// Replacing many files of a folder in one step, without touching the folder or its other entries.
#pragma once

#include <string>
#include <vector>

#include "etforge/base/files.h"

namespace etforge {

// Gives `folder` the files of the folder `incoming` in place of the files `outgoing`, which end up
// in `incoming`. Wherever a kill stops it, all the old files can be read, or all the new ones.
// Throws std::filesystem::filesystem_error.
void switch_files(const Path& folder, const std::vector<std::string>& outgoing,
                  const Path& incoming);

// Makes plain files again of what a killed switch_files() left in the folder.
void settle_files(const Path& folder);

}  // namespace etforge
