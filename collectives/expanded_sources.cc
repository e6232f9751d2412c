#include "etforge/collectives/expanded_sources.h"

#include <algorithm>

namespace etforge {
namespace {

NodeIndex index_before_expansion(const std::vector<CallExtent>& extents, NodeIndex node) {
  const auto later = std::ranges::upper_bound(extents, node, {}, &CallExtent::first);
  if (node == kNoNode || later == extents.begin()) return node;
  const CallExtent& extent = later[-1];
  return node < extent.end ? extent.call : extent.call + 1 + (node - extent.end);
}

class ExpandedSources : public NodeSources {
 public:
  ExpandedSources(std::shared_ptr<const NodeSources> before, std::vector<GraphIndex> graph_of,
                  std::vector<std::vector<CallExtent>> extents)
      : before_(std::move(before)), graph_of_(std::move(graph_of)), extents_(std::move(extents)) {}

  FoundSources find(Rank rank, const Graph* /*graph*/,
                    const std::vector<NodeIndex>& nodes) const override {
    std::vector<NodeIndex> originals = nodes;
    for (NodeIndex& node : originals)
      node = index_before_expansion(extents_[graph_of_[rank]], node);
    return before_->find(rank, nullptr, originals);
  }

 private:
  std::shared_ptr<const NodeSources> before_;
  std::vector<GraphIndex> graph_of_;
  std::vector<std::vector<CallExtent>> extents_;
};

}  // namespace

std::shared_ptr<const NodeSources> expanded_sources(std::shared_ptr<const NodeSources> before,
                                                    std::vector<GraphIndex> graph_of,
                                                    std::vector<std::vector<CallExtent>> extents) {
  return std::make_shared<ExpandedSources>(std::move(before), std::move(graph_of),
                                           std::move(extents));
}

}  // namespace etforge
