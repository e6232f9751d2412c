#include "etforge/trace/node.h"

#include <array>

namespace etforge {

std::string_view name_of(NodeType type) {
  static constexpr std::array<std::string_view, kNodeTypes> kNames = {
      "INVALID_NODE", "METADATA_NODE",  "MEM_LOAD_NODE",  "MEM_STORE_NODE",
      "COMP_NODE",    "COMM_SEND_NODE", "COMM_RECV_NODE", "COMM_COLL_NODE"};
  return kNames.at(static_cast<std::size_t>(type));
}

std::string_view name_of(CollectiveKind kind) {
  static constexpr std::array<std::string_view, kCollectiveKinds> kNames = {
      "all_reduce", "reduce",         "all_gather",           "gather", "scatter", "broadcast",
      "all_to_all", "reduce_scatter", "reduce_scatter_block", "barrier"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(DurationOrigin origin) {
  static constexpr std::array<std::string_view, kDurationOrigins> kNames = {"given", "recorded",
                                                                            "modelled"};
  return kNames.at(static_cast<std::size_t>(origin));
}

}  // namespace etforge
