#include "etforge/trace/node.h"

#include <array>

namespace etforge {

AttributeForms standard_forms(const Node& node) {
  using enum AttributeType;
  AttributeForms forms{.on_host = kBool};
  if (node.has_work() && node.flops > 0) forms.work = kInt64;
  if ((node.has_work() && node.bytes > 0) || node.is_memory()) forms.bytes = kUint64;
  if (node.is_communication()) forms.bytes = kInt64;
  if (node.type == NodeType::kCollective) forms.work = kInt64;
  if (node.is_collective()) forms.link = kString;
  if (node.is_message()) forms.link = forms.self = forms.tag = kInt32;
  return forms;
}

std::string_view name_of(NodeType type) {
  constexpr std::array<std::string_view, kNodeTypes> kNames = {
      "INVALID_NODE", "METADATA_NODE",  "MEM_LOAD_NODE",  "MEM_STORE_NODE",
      "COMP_NODE",    "COMM_SEND_NODE", "COMM_RECV_NODE", "COMM_COLL_NODE"};
  return kNames.at(static_cast<std::size_t>(type));
}

std::string_view name_of(CollectiveKind kind) {
  constexpr std::array<std::string_view, kCollectiveKinds> kNames = {
      "all_reduce", "reduce",         "all_gather",           "gather", "scatter", "broadcast",
      "all_to_all", "reduce_scatter", "reduce_scatter_block", "barrier"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(DurationOrigin origin) {
  constexpr std::array<std::string_view, 3> kNames = {"given", "recorded", "modelled"};
  return kNames.at(static_cast<std::size_t>(origin));
}

}  // namespace etforge
