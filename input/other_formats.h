// Well-known files that etforge does not read, which should be named for what they are.
#pragma once

#include "etforge/base/files.h"

namespace etforge {

// Throws Error if the file is an archive, or the output of another profiler.
void refuse_other_format(const Path& file);
// The same for any file of a folder that holds nothing to read.
void refuse_other_formats_in(const Path& folder);

}  // namespace etforge
