#pragma once

#include <span>
#include <vector>

#include "etforge/simulator/network/link_sharing.h"
#include "etforge/simulator/simulation.h"

namespace etforge {

// What a transfer asks of the network. It is one flow, whose parts keep in step as NCCL's channels
// and queue pairs do, and it ends `latency` after that.
struct TransferDemand {
  LinkSharing::Demand flow;
  double latency = 0;
  double delay = 0;  // What its own traffic loses by sharing links.
};

// Either a system's dimensions, or its fabric.
class NetworkModel {
 public:
  virtual ~NetworkModel() = default;

  // These fill `demand`, which has no links yet, or return false if nothing crosses a link.
  // `members` has the node of each rank class of the group class.
  virtual bool collective(std::size_t group_class, std::span<const Matching::Endpoint> members,
                          TransferDemand& demand) = 0;
  virtual bool message(Matching::Endpoint send, TransferDemand& demand) = 0;

  // Notes that so much of a flow's work is done, or with a negative `part`, not done after all.
  // Adds its bytes to `by_tier`.
  virtual void count(const LinkSharing::Demand& /*flow*/, double /*part*/,
                     std::vector<double>& /*by_tier*/) {}
  // Notes when those bytes were on their way.
  virtual void spread(std::span<const double> /*by_tier*/, Nanoseconds /*start*/,
                      Nanoseconds /*end*/) {}
  // When links next fail or slow down. change() makes that happen, and renumbers the links.
  virtual Nanoseconds next_change() const { return kNoEvent; }
  virtual void change() {}
  virtual void report(Simulation& /*result*/) {}
};

// The members of an uneven all-to-all, which are each a rank class of its own, and what each sends.
struct UnevenCall {
  UnevenCall(const Matching& matching, std::size_t group_class,
             std::span<const Matching::Endpoint> nodes);
  // The nodes' extras, which are equal for calls of equal sizes.
  static std::vector<StringId> key_of(const Matching& matching,
                                      std::span<const Matching::Endpoint> nodes);

  std::vector<Rank> members;
  std::vector<std::vector<Bytes>> sizes;
};

}  // namespace etforge
