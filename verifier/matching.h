#pragma once

#include <span>
#include <vector>

#include "etforge/trace/folding.h"
#include "etforge/verifier/finding_log.h"
#include "etforge/verifier/issue_order.h"

namespace etforge {

// Matches the communication nodes of different ranks, for one rank of each class. The k-th
// collectives of a group's members are one call, and the k-th send and receive between two ranks
// with the same tag are one message.
class Matching {
 public:
  struct Endpoint {
    ClassIndex rank_class = 0;
    NodeIndex node = kNoNode;
  };

  // One group that represents all groups whose members are of the same rank classes.
  struct GroupClass {
    struct Member {
      ClassIndex rank_class;
      Rank rank;                         // The first member of that class.
      std::span<const NodeIndex> calls;  // Its collectives on the group, in order.
    };
    std::uint32_t ordinal = 0;    // In the catalogue.
    std::vector<Member> members;  // One for each class, in the group's order.
    std::size_t first_call = 0;   // Numbers the calls of all group classes in one sequence.
  };

  struct Call {
    const GroupClass& group_class;
    std::uint32_t sequence;
    std::size_t number() const { return group_class.first_call + sequence; }
  };

  // The set must have passed check_graph() and check_files_and_groups(), and must outlive this.
  Matching(const TraceSet& set, IssueOrders issue_orders, const FoldOptions& options);

  // The mismatches. The other results are complete only if this is empty.
  const Diagnostics& findings() const { return findings_; }

  const TraceSet& set() const { return set_; }
  const Folding& folding() const { return folding_; }
  const GroupCatalogue& catalogue() const { return catalogue_; }
  ClassIndex classes() const { return folding_.size(); }
  Rank first_rank(ClassIndex rank_class) const { return folding_.first_rank[rank_class]; }
  std::span<const Rank> ranks(ClassIndex rank_class) const { return ranks_[rank_class]; }
  const Graph& graph(ClassIndex rank_class) const { return set_.graph(first_rank(rank_class)); }
  const IssueOrder& issue_order(ClassIndex rank_class) const {
    return issue_orders_[set_.graph_of[first_rank(rank_class)]];
  }
  const IssueOrders& issue_orders() const { return issue_orders_; }

  const std::vector<GroupClass>& group_classes() const { return group_classes_; }
  std::size_t calls() const { return calls_; }
  Call call_of(ClassIndex rank_class, NodeIndex collective) const {
    return {group_classes_[group_classes_of(rank_class)[graph(rank_class).nodes[collective].link]],
            issue_order(rank_class).ordinals[collective]};
  }
  Endpoint partner_of(ClassIndex rank_class, NodeIndex message) const {
    return partners_[rank_class][issue_order(rank_class).ordinals[message]];
  }
  // For each of the graph's groups, its index in group_classes().
  std::span<const std::uint32_t> group_classes_of(ClassIndex rank_class) const {
    return group_class_of_[rank_class];
  }

  // A send or receive. Each class's lists are sorted by peer, then tag, then issue order.
  struct Message {
    Rank peer;  // As seen from the class's first rank.
    std::int64_t tag;
    NodeIndex node;
  };
  std::span<const Message> sends(ClassIndex rank_class) const { return sends_[rank_class]; }
  std::span<const Message> recvs(ClassIndex rank_class) const { return recvs_[rank_class]; }

 private:
  void match_collectives(FindingLog& log);
  void match_messages(FindingLog& log);
  void add_group_class(ClassIndex rank_class, std::uint32_t group);

  const TraceSet& set_;
  IssueOrders issue_orders_;
  Folding folding_;
  GroupCatalogue catalogue_;
  std::vector<std::vector<Rank>> ranks_;
  std::vector<GroupClass> group_classes_;
  std::size_t calls_ = 0;
  std::vector<std::vector<Message>> sends_;
  std::vector<std::vector<Message>> recvs_;
  std::vector<std::vector<std::uint32_t>> group_class_of_;
  std::vector<std::vector<Endpoint>> partners_;  // By class, in the order of IssueOrder::messages.
  Diagnostics findings_;
};

}  // namespace etforge
