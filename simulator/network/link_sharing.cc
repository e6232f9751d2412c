// The rates are max-min fair if no link is overloaded, and each flow runs at its limit or is among
// the quickest on a full link. A change makes some links dirty. Balancing one restores that rule
// there, which may make others dirty, so the work follows what really changes.
#include "etforge/simulator/network/link_sharing.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "etforge/simulator/network/link_units.h"
#include "etforge/trace/duration.h"

namespace etforge {

using link_units::as_double;
using link_units::is_clearly_above;
using link_units::kCapacity;

namespace {

std::int64_t rate_that_fills(__int128_t room, std::uint64_t weight) {
  constexpr double kHighest = 0x1p61;
  return static_cast<std::int64_t>(
      std::clamp(as_double(room) / static_cast<double>(weight), 1.0, kHighest));
}

}  // namespace

LinkSharing::FlowId LinkSharing::start(const Demand& demand, Nanoseconds now) {
  now_ = now;
  if (unused_flows_.empty()) {
    unused_flows_.push_back(flows_.size());
    flows_.emplace_back();
    member_places_.push_back(IndexedHeap<Amount>::kAbsent);
  }
  const FlowId id = unused_flows_.back();
  unused_flows_.pop_back();
  Flow& flow = flows_[id];
  // A flow that overloads a link by itself is simply slower.
  double stretch = 1;
  for (const LinkUse& use : demand.links) stretch = std::max(stretch, use.share);
  // The bounds keep the sums of weights within 64 bits, and precise.
  const double rate = std::clamp(demand.rate / stretch, 0x1p-16, 0x1p10);
  flow.full_rate = flow.limit = static_cast<Rate>(rate * link_units::kRateOfOne);
  const Nanoseconds nearest = to_duration(demand.work * stretch);
  flow.left = Amount{nearest} * flow.full_rate +
              static_cast<Rate>((demand.work * stretch - static_cast<double>(nearest)) *
                                static_cast<double>(flow.full_rate));
  flow.whole = as_double(flow.left);
  flow.since = now;
  flow.delay = 0;
  flow.group = kNone;
  flow.uses.clear();
  const double weight_of_share = link_units::kWeightOfOne / stretch / rate;
  for (const auto& [index, count, share] : demand.links) {
    const auto weight =
        static_cast<std::uint64_t>(static_cast<std::int64_t>(share * weight_of_share)) * count;
    if (weight == 0) continue;
    if (index >= links_.size()) links_.resize(index + std::size_t{1});
    Link& link = links_[index];
    flow.uses.push_back({weight, index, static_cast<std::uint32_t>(link.users.size()), kNone});
    link.users.push_back({id, static_cast<std::uint32_t>(flow.uses.size() - 1)});
    link.full_load += Amount{weight} * flow.full_rate;
    if (link.full_load > link_units::kOverload && !link.is_contended) make_contended(index);
  }
  run_at_limit(id, flow.left);
  return id;
}

LinkSharing::Amount LinkSharing::left_of(FlowId id) const {
  const Group& group = groups_[flows_[id].group];
  return group.members.key_of(id, member_places_) - group.clock_at(now_);
}

void LinkSharing::book_delay(Flow& flow, Amount left) const {
  const Amount lost = Amount{flow.limit} * (now_ - flow.since) - (flow.left - left);
  if (lost > 0) flow.delay += as_double(lost) / static_cast<double>(flow.limit);
  flow.left = left;
  flow.since = now_;
}

void LinkSharing::set_limit(FlowId id, double speed, Nanoseconds now) {
  now_ = now;
  Flow& flow = flows_[id];
  const Rate limit =
      speed == 1
          ? flow.full_rate
          : std::max<Rate>(static_cast<Rate>(speed * static_cast<double>(flow.full_rate)), 1);
  if (limit == flow.limit) return;
  book_delay(flow, left_of(id));
  flow.limit = limit;
  Group& group = groups_[flow.group];
  group.lowest_limit = std::min(group.lowest_limit, limit);
  if (group.link == kNone) {
    set_rate(flow.group, limit);
  } else if (limit < group.rate) {
    run_at_limit(id, leave(id));
  }
}

LinkSharing::Amount LinkSharing::remove(FlowId id) {
  const Amount left = leave(id);
  Flow& flow = flows_[id];
  book_delay(flow, left);
  for (const Use& use : flow.uses) {
    Link& link = links_[use.link];
    link.full_load -= Amount{use.weight} * flow.full_rate;
    const Link::User moved = link.users[use.place] = link.users.back();
    flows_[moved.flow].uses[moved.use].place = use.place;
    link.users.pop_back();
    if (link.users.empty()) link.is_contended = false;
  }
  unused_flows_.push_back(id);
  return left;
}

double LinkSharing::cancel(FlowId id, Nanoseconds now) {
  now_ = now;
  const Amount left = remove(id);
  return left > 0 ? as_double(left) / flows_[id].whole : 0;
}

double LinkSharing::speed_of(FlowId id) const {
  return static_cast<double>(groups_[flows_[id].group].rate) /
         static_cast<double>(flows_[id].full_rate);
}

// Returns the rate at which the link is full if it holds back its own flows and all quicker ones.
// Leaves the shares of the latter in `quicker_`.
LinkSharing::Rate LinkSharing::fair_rate(const Link& link) {
  std::uint64_t weight = link.own == kNone ? 0 : shares_[link.own_share].weight;
  Amount room = kCapacity - link.load + (weight == 0 ? 0 : Amount{weight} * groups_[link.own].rate);
  Rate rate = weight == 0 ? 0 : rate_that_fills(room, weight);
  quicker_.clear();
  for (const ShareId share : link.shares) {
    const Rate other = groups_[shares_[share].group].rate;
    if (is_clearly_above(other, rate) && share != link.own_share)
      quicker_.emplace_back(other, share);
  }
  if (quicker_.empty()) return rate;
  std::ranges::sort(quicker_, std::greater());
  std::size_t taken = 0;
  for (; taken < quicker_.size() && is_clearly_above(quicker_[taken].first, rate); ++taken) {
    const Share& share = shares_[quicker_[taken].second];
    weight += share.weight;
    room += Amount{share.weight} * quicker_[taken].first;
    rate = rate_that_fills(room, weight);
  }
  quicker_.resize(taken);
  return rate;
}

// Moves the flows of the shares in `quicker_` to the link's own group.
void LinkSharing::take_quicker_flows(std::uint32_t index) {
  const Link& link = links_[index];
  for (const auto& [rate, share] : quicker_) groups_[shares_[share].group].is_taken = true;
  moving_.clear();
  for (const Link::User user : link.users) {
    if (groups_[flows_[user.flow].group].is_taken) moving_.push_back(user.flow);
  }
  for (const auto& [rate, share] : quicker_) groups_[shares_[share].group].is_taken = false;
  open(link.own, true);
  for (const FlowId id : moving_) {
    if (flows_[id].group != link.own) join(id, link.own, leave(id));
  }
  open(link.own, false);
}

// Lets those flows go whose limit is below `rate`. Returns whether there were any.
bool LinkSharing::release_limited_flows(GroupId id, Rate rate) {
  Group& group = groups_[id];
  if (group.lowest_limit >= rate) return false;
  group.lowest_limit = INT64_MAX;
  moving_.clear();
  for (const auto& member : group.members.entries()) {
    const Rate limit = flows_[member.item].limit;
    if (limit < rate) {
      moving_.push_back(member.item);
    } else {
      group.lowest_limit = std::min(group.lowest_limit, limit);
    }
  }
  for (const FlowId flow : moving_) run_at_limit(flow, leave(flow));
  return !moving_.empty();
}

// The link stays marked as dirty meanwhile, so that its own changes do not queue it again.
void LinkSharing::balance(std::uint32_t index) {
  Link& link = links_[index];
  while (link.own != kNone || link.load > link_units::kOverload) {
    const Rate rate = fair_rate(link);
    if (link.own == kNone) {
      // Only now is its rate known, and with that its turn.
      if (!dirty_.empty() && is_clearly_above(rate, dirty_.front().first)) {
        dirty_.emplace_back(rate, index);
        std::ranges::push_heap(dirty_, std::greater());
        return;
      }
      if (quicker_.empty()) break;
      make_group(index, rate);
    }
    if (!quicker_.empty()) take_quicker_flows(index);
    if (release_limited_flows(link.own, rate)) continue;
    const Rate before = groups_[link.own].rate;
    if (is_clearly_above(rate, before) || is_clearly_above(before, rate)) set_rate(link.own, rate);
    break;
  }
  link.is_dirty = false;
}

// It rounds a little above the half, since an exact half is common and noise would decide it.
Nanoseconds LinkSharing::time_to_first_end(const Group& group) const {
  constexpr double kBias = 1.234e-4;
  const double left = as_double(group.members.top().key - group.clock_at(now_));
  return to_duration(std::max(left / static_cast<double>(group.rate), 0.0) + kBias);
}

Nanoseconds LinkSharing::next_end(Nanoseconds now) {
  now_ = now;
  while (!dirty_.empty()) {
    std::ranges::pop_heap(dirty_, std::greater());
    const std::uint32_t link = dirty_.back().second;
    dirty_.pop_back();
    balance(link);
  }
  for (const GroupId id : touched_) {
    Group& group = groups_[id];
    group.is_touched = false;
    if (!group.members.empty())
      ends_.put(id, now + std::max<Nanoseconds>(time_to_first_end(group), 1), end_places_);
  }
  touched_.clear();
  return ends_.empty() ? kNoEvent : ends_.top().key;
}

std::optional<LinkSharing::FlowId> LinkSharing::take_ended(Nanoseconds now) {
  now_ = now;
  if (ends_.empty() || ends_.top().key != now) return std::nullopt;
  const GroupId id = ends_.top().item;
  const Group& group = groups_[id];
  const FlowId flow = group.members.top().item;
  remove(flow);
  if (!group.members.empty() && time_to_first_end(group) > 0) ends_.remove(id, end_places_);
  return flow;
}

}  // namespace etforge
