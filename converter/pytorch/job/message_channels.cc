#include "etforge/converter/pytorch/job/message_channels.h"

#include <algorithm>
#include <set>

namespace etforge::pytorch {
namespace {

// Gives each receive from any source the earliest compatible send that no other receive needs.
void find_unnamed_senders(Job& job) {
  for (Run& receiver : job.runs) {
    const auto is_open = [](const Call& call) {
      return call.type == NodeType::kRecv && !call.partner && !call.global_peer;
    };
    if (std::ranges::none_of(receiver.calls, is_open)) continue;
    std::map<std::pair<Rank, std::int64_t>, std::int64_t> named;
    for (const Call& call : receiver.calls) {
      if (call.type == NodeType::kRecv && call.peer) ++named[{*call.peer, tag_of(call)}];
    }
    std::vector<Part> spare;
    for (Run& sender : job.runs) {
      for (Call& call : sender.calls) {
        if (call.type == NodeType::kSend && call.peer == receiver.rank &&
            --named[{sender.rank, tag_of(call)}] < 0)
          spare.push_back({&sender, &call});
      }
    }
    std::ranges::stable_sort(spare, {}, [](const Part& part) { return part.span().end; });
    for (Call& call : receiver.calls) {
      if (!is_open(call)) continue;
      // The real sender may be unrecorded, so never take a send that starts after the receive.
      const bool may_be_missing = job.runs.size() < job.num_npus() && receiver.is_timed();
      const auto send = std::ranges::find_if(spare, [&](const Part& part) {
        return can_meet(call, *part.call) &&
               !(may_be_missing && part.span().start > call.span.end + receiver.clock);
      });
      if (send == spare.end()) continue;
      call.peer = send->run->rank;
      spare.erase(send);
    }
  }
}

// Splits a channel by group, since messages are ordered only within a group. Gloo's name no group,
// but if the two sides list their sizes in different orders, each size is taken as its own group.
std::vector<MessageChannel> split_by_group(const MessageChannel& all) {
  bool are_named = true;
  std::vector<std::vector<std::optional<Bytes>>> sizes;  // One list for each side.
  for (const auto& [rank, queue] : all.queues) {
    sizes.emplace_back();
    for (const Part& part : queue) {
      are_named = are_named && !part.call->group_name.empty();
      sizes.back().push_back(part.call->input_bytes);
    }
  }
  bool are_crossed = sizes.size() == 2 && sizes[0] != sizes[1];
  for (auto& each : sizes) std::ranges::sort(each);
  are_crossed = are_crossed && sizes[0] == sizes[1];
  if (!are_named && !are_crossed) return {all};
  std::map<std::pair<std::string, Bytes>, MessageChannel> by_group;
  for (const auto& [rank, queue] : all.queues) {
    for (const Part& part : queue) {
      const auto key = are_named ? std::pair(part.call->group_name, Bytes{0})
                                 : std::pair(std::string(), part.call->input_bytes.value_or(0));
      by_group.try_emplace(key, MessageChannel{all.sender, all.receiver})
          .first->second.queues[rank]
          .push_back(part);
    }
  }
  std::vector<MessageChannel> channels;
  channels.reserve(by_group.size());
  for (auto& [key, channel] : by_group) channels.push_back(std::move(channel));
  return channels;
}

// A channel keeps its first message's tag, unless another channel of the same pair has taken it.
void settle_tags(std::vector<MessageChannel>& channels) {
  std::map<std::pair<Rank, Rank>, std::set<std::int64_t>> taken;
  const auto first_tag = [](const MessageChannel& channel) {
    const auto sends = channel.queues.find(channel.sender);
    return (sends == channel.queues.end() ? channel.queues.begin() : sends)->second[0].call->tag;
  };
  const auto set_tag = [](MessageChannel& channel, std::int64_t tag) {
    for (auto& [rank, queue] : channel.queues) {
      for (const Part& part : queue) part.call->tag = tag;
    }
  };
  std::vector<MessageChannel*> untagged;
  for (MessageChannel& channel : channels) {
    if (taken[{channel.sender, channel.receiver}].insert(first_tag(channel)).second)
      set_tag(channel, first_tag(channel));
    else
      untagged.push_back(&channel);
  }
  std::map<std::pair<Rank, Rank>, std::int64_t> next;
  for (MessageChannel* channel : untagged) {
    const std::pair ends(channel->sender, channel->receiver);
    while (taken[ends].contains(next[ends])) ++next[ends];
    set_tag(*channel, next[ends]++);
  }
}

}  // namespace

std::vector<MessageChannel> find_message_channels(Job& job) {
  find_unnamed_senders(job);
  // Gloo's messages are not in order with those that the device sends.
  std::map<std::tuple<Rank, Rank, std::int64_t, bool>, MessageChannel> by_tag;
  for (Run& run : job.runs) {
    for (Call& call : run.calls) {
      if (!call.peer) continue;
      const auto [sender, receiver] = call.type == NodeType::kSend
                                          ? std::pair(run.rank, *call.peer)
                                          : std::pair(*call.peer, run.rank);
      by_tag
          .try_emplace({sender, receiver, tag_of(call), call.is_on_device || call.has_record},
                       MessageChannel{sender, receiver})
          .first->second.queues[run.rank]
          .push_back({&run, &call});
    }
  }
  std::vector<MessageChannel> channels;
  for (const auto& [key, all] : by_tag)
    std::ranges::move(split_by_group(all), std::back_inserter(channels));
  settle_tags(channels);
  return channels;
}

}  // namespace etforge::pytorch
