#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "etforge/base/diagnostic.h"
#include "etforge/trace/et_reader.h"

// Protobuf refuses a message that has a string which is not UTF-8. A repair puts U+FFFD for each
// stray byte.
namespace etforge {

// An encoded node, or some of its fields, or a header. Empty if it needs no repair.
std::optional<std::string> repaired_node(std::string_view encoded);
std::optional<std::string> repaired_header(std::string_view encoded);

// False if all were sound.
bool repair_text(TraceMessages& messages);
// Repairs names, attributes and the header. Empty if all were sound.
std::optional<BadText> repair_text(Graph& graph);

// For a writer that has repaired the trace called `name`.
Diagnostic repair_warning(const std::string& name);

}  // namespace etforge
