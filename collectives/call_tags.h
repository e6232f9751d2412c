#pragma once

#include <cstdint>
#include <vector>

#include "etforge/collectives/uses.h"
#include "etforge/verifier/matching.h"

namespace etforge {

// Each slice of each call gets a tag that no other message has, the same on all its members.
class CallTags {
 public:
  // `uses` is indexed by graph. Throws Error if too few tags are free.
  CallTags(const Matching& matching, const std::vector<GraphUses>& uses);

  // Returns the tag of the call's first slice.
  std::int64_t of(const Matching::Call& call) const {
    return base_ + starts_[call.group_class.ordinal] + slices_ * call.sequence;
  }

 private:
  std::vector<std::int64_t> starts_;  // By group.
  std::int64_t slices_ = 1;
  std::int64_t base_ = 0;
};

}  // namespace etforge
