#include "etforge/driver/joined_sources.h"

#include <algorithm>

namespace etforge {
namespace {

class JoinedSources : public NodeSources {
 public:
  explicit JoinedSources(std::span<const PlacedJob> jobs) {
    for (const PlacedJob& job : jobs) {
      if (job.set.sources) jobs_.push_back({job.set.sources, job.npus, job.start > 0});
    }
  }

  FoundSources find(Rank npu, const Graph* /*graph*/,
                    const std::vector<NodeIndex>& nodes) const override {
    for (const JobSources& job : jobs_) {
      const auto place = std::ranges::find(job.npus, npu);
      if (place == job.npus.end()) continue;
      std::vector<NodeIndex> originals = nodes;
      for (NodeIndex& node : originals) {
        if (job.is_delayed && node != kNoNode) node = node == 0 ? kNoNode : node - 1;
      }
      return job.sources->find(static_cast<Rank>(place - job.npus.begin()), nullptr, originals);
    }
    return FoundSources(nodes.size());
  }

 private:
  struct JobSources {
    std::shared_ptr<const NodeSources> sources;
    std::vector<Rank> npus;
    bool is_delayed;  // Whether a node that waits for its start comes before its own.
  };

  std::vector<JobSources> jobs_;
};

}  // namespace

std::shared_ptr<const NodeSources> joined_sources(std::span<const PlacedJob> jobs) {
  return std::make_shared<JoinedSources>(jobs);
}

}  // namespace etforge
