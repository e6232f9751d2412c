#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "etforge/base/indexed_heap.h"
#include "etforge/base/units.h"

namespace etforge {

inline constexpr Nanoseconds kNoEvent = std::numeric_limits<Nanoseconds>::max();

// Flows that share links max-min fairly. A flow's speed is 1 when it runs alone, and never above
// its limit. Calls must come in order of time.
class LinkSharing {
 public:
  using FlowId = std::uint32_t;
  struct LinkUse {
    std::uint32_t link;
    std::uint32_t count;  // How many such flows it stands for on this link.
    double share;         // Of each at the speed 1. Above 1 if the flow alone overloads the link.
  };
  struct Demand {
    double work = 0;  // The time that it takes at the speed 1.
    // Its rate at that speed, in a unit that is common to all flows and near the links' bandwidths.
    // Fairness is between rates.
    double rate = 1;
    std::vector<LinkUse> links;
  };

  // Ids are small, and are reused.
  FlowId start(const Demand& demand, Nanoseconds now);
  void set_limit(FlowId id, double speed, Nanoseconds now);
  // When the next flow ends, given all that has happened up to `now`.
  Nanoseconds next_end(Nanoseconds now);
  // Removes and returns a flow that ends at `now`, if there is one.
  std::optional<FlowId> take_ended(Nanoseconds now);
  // Removes a flow, and returns the share of its work that was left.
  double cancel(FlowId id, Nanoseconds now);

  // As of the last next_end().
  double speed_of(FlowId id) const;
  // How much longer a flow that has ended took because other flows shared its links.
  double delay_of(FlowId id) const { return flows_[id].delay; }

 private:
  using Rate = std::int64_t;  // In fixed point.
  using Amount = __int128_t;  // A rate times a duration, or times a weight.
  using GroupId = std::uint32_t;
  using ShareId = std::uint32_t;
  static constexpr std::uint32_t kNone = ~std::uint32_t{0};

  // The flows that one link holds back, or else one flow that runs at its limit. They have one
  // rate, so one clock measures the progress of all, however often that rate changes.
  struct Group {
    Amount clock_at(Nanoseconds now) const { return clock + Amount{rate} * (now - since); }

    Amount clock = 0;  // At the time `since`.
    Nanoseconds since = 0;
    Rate rate = 0;
    Rate lowest_limit = 0;  // No member's limit is below it.
    std::uint32_t link = kNone;
    bool is_touched = false;
    bool is_taken = false;
    IndexedHeap<Amount> members;  // By the clock's reading at their ends.
    std::vector<ShareId> shares;
  };
  // What one group puts on one link.
  struct Share {
    std::uint64_t weight;  // The load at the rate 1.
    std::uint32_t link;
    GroupId group;
    std::uint32_t place_in_link;
    std::uint32_t place_in_group;
  };
  struct Link {
    struct User {
      FlowId flow;
      std::uint32_t use;
    };
    Amount load = 0;       // Of its shares.
    Amount full_load = 0;  // If all its flows had the speed 1.
    GroupId own = kNone;
    ShareId own_share = kNone;
    ShareId open_share = kNone;  // That of the group which is taking in flows, if it has one.
    // Only a link whose flows could overload it has shares.
    bool is_contended = false;
    bool is_dirty = false;
    std::vector<ShareId> shares;
    std::vector<User> users;
  };
  struct Use {
    std::uint64_t weight;
    std::uint32_t link;
    std::uint32_t place;  // Among the link's users.
    ShareId share;
  };
  struct Flow {
    std::vector<Use> uses;
    GroupId group = kNone;
    Rate full_rate = 0;
    Rate limit = 0;
    double whole = 0;  // Its amount.
    // The delay is booked whenever the limit changes. These two are from then.
    Amount left = 0;
    Nanoseconds since = 0;
    double delay = 0;
  };

  // In link_groups.cc: who belongs to which group, and what that puts on the links.
  GroupId make_group(std::uint32_t link, Rate rate);
  void touch(GroupId id);
  void mark_dirty(std::uint32_t index);
  void note_load(std::uint32_t index);
  void set_rate(GroupId id, Rate rate);
  void open(GroupId id, bool is_open);
  void add_to_share(Use& use, GroupId id);
  void join(FlowId id, GroupId group, Amount left);
  Amount leave(FlowId id);
  void run_at_limit(FlowId id, Amount left);
  void make_contended(std::uint32_t index);

  // In link_sharing.cc.
  Amount left_of(FlowId id) const;
  void book_delay(Flow& flow, Amount left) const;
  Amount remove(FlowId id);
  Rate fair_rate(const Link& link);
  void take_quicker_flows(std::uint32_t index);
  bool release_limited_flows(GroupId id, Rate rate);
  void balance(std::uint32_t index);
  Nanoseconds time_to_first_end(const Group& group) const;

  Nanoseconds now_ = 0;
  std::vector<Link> links_;
  std::vector<Flow> flows_;
  std::vector<Group> groups_;
  std::vector<Share> shares_;
  std::vector<FlowId> unused_flows_;
  std::vector<GroupId> unused_groups_;
  std::vector<ShareId> unused_shares_;
  IndexedHeap<Amount>::Places member_places_;  // By flow.
  IndexedHeap<Nanoseconds> ends_;              // Of each group's first flow.
  IndexedHeap<Nanoseconds>::Places end_places_;
  std::vector<GroupId> touched_;                       // Their ends must be worked out again.
  std::vector<std::pair<Rate, std::uint32_t>> dirty_;  // A heap of the links to balance.
  // Scratch space.
  std::vector<std::pair<Rate, ShareId>> quicker_;
  std::vector<FlowId> moving_;
};

}  // namespace etforge
