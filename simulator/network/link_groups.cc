// LinkSharing's bookkeeping: which flows are in which group, and what each group puts on each link.
#include <algorithm>
#include <utility>

#include "etforge/simulator/network/link_sharing.h"
#include "etforge/simulator/network/link_units.h"

namespace etforge {

LinkSharing::GroupId LinkSharing::make_group(std::uint32_t link, Rate rate) {
  if (unused_groups_.empty()) {
    unused_groups_.push_back(groups_.size());
    groups_.emplace_back();
    end_places_.push_back(IndexedHeap<Nanoseconds>::kAbsent);
  }
  const GroupId id = unused_groups_.back();
  unused_groups_.pop_back();
  Group& group = groups_[id];
  group.clock = 0;
  group.since = now_;
  group.rate = rate;
  group.lowest_limit = INT64_MAX;
  group.link = link;
  group.is_taken = false;
  if (link != kNone) links_[link].own = id;
  return id;
}

void LinkSharing::touch(GroupId id) {
  if (!std::exchange(groups_[id].is_touched, true)) touched_.push_back(id);
}

// Links with low rates go first, since those decide what is left for the others.
void LinkSharing::mark_dirty(std::uint32_t index) {
  Link& link = links_[index];
  if (std::exchange(link.is_dirty, true)) return;
  dirty_.emplace_back(link.own == kNone ? 0 : groups_[link.own].rate, index);
  std::ranges::push_heap(dirty_, std::greater());
}

// A link that holds no flow back can ignore its load until that is too much.
inline void LinkSharing::note_load(std::uint32_t index) {
  const Link& link = links_[index];
  if (!link.is_dirty && (link.own != kNone || link.load > link_units::kOverload)) mark_dirty(index);
}

void LinkSharing::set_rate(GroupId id, Rate rate) {
  Group& group = groups_[id];
  const Rate change = rate - group.rate;
  if (change == 0) return;
  group.clock = group.clock_at(now_);
  group.since = now_;
  group.rate = rate;
  touch(id);
  for (const ShareId each : group.shares) {
    const Share& share = shares_[each];
    links_[share.link].load += Amount{static_cast<std::int64_t>(share.weight)} * change;
    note_load(share.link);
  }
}

// While a group is open, each link knows that group's share of it.
void LinkSharing::open(GroupId id, bool is_open) {
  for (const ShareId share : groups_[id].shares)
    links_[shares_[share].link].open_share = is_open ? share : kNone;
}

void LinkSharing::add_to_share(Use& use, GroupId id) {
  Link& link = links_[use.link];
  Group& group = groups_[id];
  if (link.open_share == kNone) {
    if (unused_shares_.empty()) {
      unused_shares_.push_back(shares_.size());
      shares_.emplace_back();
    }
    link.open_share = unused_shares_.back();
    unused_shares_.pop_back();
    shares_[link.open_share] = {0, use.link, id, static_cast<std::uint32_t>(link.shares.size()),
                                static_cast<std::uint32_t>(group.shares.size())};
    link.shares.push_back(link.open_share);
    group.shares.push_back(link.open_share);
    if (link.own == id) link.own_share = link.open_share;
  }
  use.share = link.open_share;
  shares_[use.share].weight += use.weight;
  link.load += Amount{use.weight} * group.rate;
  note_load(use.link);
}

// The group must be open.
void LinkSharing::join(FlowId id, GroupId group_id, Amount left) {
  Flow& flow = flows_[id];
  Group& group = groups_[group_id];
  flow.group = group_id;
  group.members.put(id, group.clock_at(now_) + left, member_places_);
  group.lowest_limit = std::min(group.lowest_limit, flow.limit);
  touch(group_id);
  for (Use& use : flow.uses) {
    if (links_[use.link].is_contended) add_to_share(use, group_id);
  }
}

// Returns what the flow has left to do.
LinkSharing::Amount LinkSharing::leave(FlowId id) {
  const Amount left = left_of(id);
  Flow& flow = flows_[id];
  Group& group = groups_[flow.group];
  group.members.remove(id, member_places_);
  for (Use& use : flow.uses) {
    if (use.share == kNone) continue;
    const ShareId own = std::exchange(use.share, kNone);
    Link& link = links_[use.link];
    link.load -= Amount{use.weight} * group.rate;
    note_load(use.link);
    Share& share = shares_[own];
    share.weight -= use.weight;
    if (share.weight > 0) continue;
    shares_[link.shares[share.place_in_link] = link.shares.back()].place_in_link =
        share.place_in_link;
    link.shares.pop_back();
    shares_[group.shares[share.place_in_group] = group.shares.back()].place_in_group =
        share.place_in_group;
    group.shares.pop_back();
    unused_shares_.push_back(own);
  }
  if (!group.members.empty()) {
    touch(flow.group);
    return left;
  }
  if (group.link != kNone) links_[group.link].own = links_[group.link].own_share = kNone;
  ends_.remove(flow.group, end_places_);
  unused_groups_.push_back(flow.group);
  return left;
}

void LinkSharing::run_at_limit(FlowId id, Amount left) {
  const GroupId group = make_group(kNone, flows_[id].limit);
  join(id, group, left);
  open(group, false);
}

void LinkSharing::make_contended(std::uint32_t index) {
  Link& link = links_[index];
  link.is_contended = true;
  // The users of one group come together, so that they get one share.
  std::vector<Link::User> users = link.users;
  std::ranges::sort(users, {}, [&](Link::User user) { return flows_[user.flow].group; });
  GroupId latest = kNone;
  for (const Link::User user : users) {
    Flow& flow = flows_[user.flow];
    if (flow.group == kNone) break;  // The flow that is being started.
    if (std::exchange(latest, flow.group) != flow.group) link.open_share = kNone;
    add_to_share(flow.uses[user.use], flow.group);
  }
  link.open_share = kNone;
}

}  // namespace etforge
