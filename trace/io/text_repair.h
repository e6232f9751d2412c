#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "etforge/base/diagnostic.h"
#include "etforge/trace/et_reader.h"

// Protobuf rejects strings that are not UTF-8, so these functions replace each invalid byte with
// U+FFFD.
namespace etforge {

// These repair an encoded node (or some of its fields) or header. Empty if it needs no repair.
std::optional<std::string> repaired_node(std::string_view encoded);
std::optional<std::string> repaired_header(std::string_view encoded);

// Returns whether any message needed a repair.
bool repair_text(TraceMessages& messages);
// Repairs names, attributes and the header. Returns where the first invalid text was, if any.
std::optional<BadText> repair_text(Graph& graph);

// For a writer that has repaired the trace called `name`.
Diagnostic repair_warning(const std::string& name);

}  // namespace etforge
