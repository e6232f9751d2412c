#include "etforge/simulator_bridge/lowering/lowered_sources.h"

#include <algorithm>

#include "etforge/simulator_bridge/lowering/lowering_marks.h"

namespace etforge {
namespace {

class LoweredSources : public NodeSources {
 public:
  explicit LoweredSources(std::shared_ptr<const NodeSources> before) : before_(std::move(before)) {}

  // Each original node ends the run that it became, and relays come after all runs.
  FoundSources find(Rank rank, const Graph* graph,
                    const std::vector<NodeIndex>& nodes) const override {
    const std::vector<NodeIndex> ends = graph ? original_nodes(*graph) : std::vector<NodeIndex>();
    if (ends.empty()) return FoundSources(nodes.size());
    std::vector<NodeIndex> originals;
    originals.reserve(nodes.size());
    for (const NodeIndex node : nodes) {
      const auto end = std::ranges::lower_bound(ends, node);
      originals.push_back(end == ends.end() ? kNoNode : static_cast<NodeIndex>(end - ends.begin()));
    }
    return before_->find(rank, nullptr, originals);
  }

 private:
  std::shared_ptr<const NodeSources> before_;
};

}  // namespace

std::shared_ptr<const NodeSources> lowered_sources(std::shared_ptr<const NodeSources> before) {
  return before ? std::make_shared<LoweredSources>(std::move(before)) : nullptr;
}

}  // namespace etforge
