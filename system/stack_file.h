// Stacks' files, bundled and the user's. The functions throw Error.
//
// A file's keys outrank all of its base's. Within a file those of a device outrank those of its
// architecture, and then the rest. --set outranks its `parameters`, and so does a default that a
// model's own file gives.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "etforge/base/embedded_file.h"
#include "etforge/base/files.h"
#include "etforge/system/stack.h"
#include "etforge/system/system.h"

namespace etforge {

std::span<const EmbeddedFile> bundled_stacks();

// What the file of a bundled stack says.
const StackDefinition& bundled_stack(const std::string& name);

// Returns a bundled stack, as a `base` without keys, or else the one in `file`.
StackDefinition load_stack(const std::string& name, const Path& file, const Limits& limits);

// A stack may have sections and parameters that a job has no use for. These warn of a section for
// an unknown device, and of a parameter whose name is close to a known one.
Diagnostics find_misspelt_sections(const System& system);
Diagnostics find_misspelt_parameters(const Stack& stack, const Settings& of_workload);

}  // namespace etforge
