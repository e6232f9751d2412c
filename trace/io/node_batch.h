// Protobuf's JSON translator looks up the whole schema on every call, which costs several times as
// much as a node. So these translate many nodes in one call, and are empty if it refuses any.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace etforge {

inline constexpr std::size_t kNodesInBatch = 256;

// Each encoded node as one line of JSON.
std::optional<std::vector<std::string>> nodes_to_json(std::span<const std::string> nodes);
// Each JSON object as an encoded node.
std::optional<std::vector<std::string>> nodes_from_json(std::span<const std::string_view> objects);

}  // namespace etforge
