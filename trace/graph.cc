#include "etforge/trace/graph.h"

#include <algorithm>
#include <functional>

#include "etforge/base/large_array.h"

namespace etforge {

StringId StringPool::intern(std::string_view text) {
  if (text.empty()) return StringId::kEmpty;
  StringId& recent = recent_[std::hash<std::string_view>()(text) % recent_.size()];
  if ((*this)[recent] != text) recent = add(text);
  return recent;
}

void StringPool::reserve_growth(double factor) {
  reserve_large(characters_,
                static_cast<std::size_t>(static_cast<double>(characters_.size()) * factor));
  reserve_large(starts_, static_cast<std::size_t>(static_cast<double>(starts_.size()) * factor));
}

NodeIndex Graph::find(NodeId id) const {
  if (nodes.empty()) return kNoNode;
  // Ids are usually dense.
  const NodeId guess = id - nodes[0].id;
  if (guess < nodes.size() && nodes[guess].id == id &&
      (guess + 1 == nodes.size() || nodes[guess + 1].id != id)) {
    return static_cast<NodeIndex>(guess);
  }
  const auto after = std::ranges::upper_bound(nodes, id, {}, &Node::id);
  if (after == nodes.begin() || (after - 1)->id != id) return kNoNode;
  return static_cast<NodeIndex>(after - nodes.begin() - 1);
}

std::string describe_node(const Graph& graph, NodeIndex node) {
  constexpr std::size_t kLongestName = 80;
  const std::string_view name = graph.name(graph.nodes[node]);
  std::string text = "node " + std::to_string(graph.nodes[node].id);
  if (name.empty()) return text;
  text += " \"";
  if (name.size() <= kLongestName) return text.append(name).append("\"");
  // Do not cut in the middle of a UTF-8 character.
  std::size_t cut = kLongestName;
  while (cut > 0 && (static_cast<unsigned char>(name[cut]) & 0xC0U) == 0x80U) --cut;
  return text.append(name.substr(0, cut)).append("...\"");
}

}  // namespace etforge
