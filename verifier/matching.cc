#include "etforge/verifier/matching.h"

#include "etforge/base/parallel.h"

namespace etforge {

Matching::Matching(const TraceSet& set, Outlines outlines, const FoldOptions& options)
    : set_(set),
      outlines_(std::move(outlines)),
      folding_(fold(set, options)),
      catalogue_(set),
      ranks_(places_by_label(folding_.class_of)),
      matches_(classes()) {
  parallel_for(classes(), [&](std::size_t owner) {
    matches_[owner].assign(graph(owner).size(), {.partner = {}});
  });
  FindingLog log;
  match_collectives(log);
  match_messages(log);
  findings_ = std::move(log).finish();
}

}  // namespace etforge
