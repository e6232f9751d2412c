// Replacing many files of a folder in one step, without touching the folder or its other entries.
//
// On a file system without symbolic links the files are moved in one by one. Two runs into one
// folder take turns, and the next run clears away what a killed one left.
#pragma once

#include <string>
#include <vector>

#include "etforge/base/files.h"

namespace etforge {

// Replaces the files `outgoing` in `folder` with the files in the folder `incoming`, and moves the
// old ones to `incoming`. If the process is killed, readers see all the old files or all the new
// ones. Throws std::filesystem::filesystem_error.
void switch_files(const Path& folder, const std::vector<std::string>& outgoing,
                  const Path& incoming);

// Recovers from a killed switch_files() by turning the symlinks that it left back into files.
void settle_files(const Path& folder);

}  // namespace etforge
