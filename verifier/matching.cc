#include "etforge/verifier/matching.h"

namespace etforge {

Matching::Matching(const TraceSet& set, IssueOrders issue_orders, const FoldOptions& options)
    : set_(set),
      issue_orders_(std::move(issue_orders)),
      folding_(fold(set, options)),
      catalogue_(set),
      ranks_(places_by_label(folding_.class_of)) {
  FindingLog log;
  match_collectives(log);
  match_messages(log);
  findings_ = std::move(log).finish();
}

}  // namespace etforge
