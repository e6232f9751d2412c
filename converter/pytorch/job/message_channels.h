// Sorts a job's messages into channels, within each of which they arrive in order.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "etforge/converter/pytorch/job/groups.h"

namespace etforge::pytorch {

// One rank's part in a call.
struct Part {
  Run* run;
  Call* call;

  Span span() const { return {call->span.start + run->clock, call->span.end + run->clock}; }
  bool is_measured() const {
    return run->activities[call->activity].event && call->span.length() > 0;
  }
};

using Queue = std::deque<Part>;

struct MessageChannel {
  Rank sender = 0;
  Rank receiver = 0;
  std::map<Rank, Queue> queues;  // By rank, for the sender and the receiver.
};

// The tag by which the back end matches a message. NCCL and its like have none.
inline std::int64_t tag_of(const Call& call) {
  return call.is_on_device || call.has_record ? 0 : call.tag;
}

// Also finds the sender of each receive from any source. Chakra tells a pair's channels apart only
// by their tags, so all messages of a channel get one tag, which no other channel of the pair has.
std::vector<MessageChannel> find_message_channels(Job& job);

}  // namespace etforge::pytorch
