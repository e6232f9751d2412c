#include "etforge/collectives/call_tags.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace etforge {

CallTags::CallTags(const Matching& matching, const std::vector<GraphUses>& uses)
    : starts_(matching.catalogue().size() + 1) {
  for (const GraphUses& each : uses) {
    for (const AlgorithmUse& use : each.uses)
      slices_ = std::max<std::int64_t>(slices_, use.choice.slices);
  }
  for (const Matching::GroupClass& group_class : matching.group_classes())
    starts_[group_class.ordinal + 1] = std::max(starts_[group_class.ordinal + 1],
                                                slices_ * std::ssize(group_class.members[0].calls));
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::set<std::int64_t> taken;
  for (const Graph& graph : matching.set().graphs) {
    for (const Node& node : graph.nodes) {
      if (node.is_message() && node.tag >= 0) taken.insert(node.tag);
    }
  }
  for (const std::int64_t tag : taken) {
    if (tag - base_ >= starts_.back()) break;
    base_ = tag + 1;
  }
  if (base_ > INT32_MAX - starts_.back())
    throw Error(code::kLimit, "the expanded collectives need more tags than are free");
}

}  // namespace etforge
