#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "etforge/cost/network_costs.h"
#include "etforge/verifier/matching.h"

namespace etforge {

// Numbers what flows share: each class's device and remote memory, and the links that are used.
// It knows which of those links each team and each peer uses.
class LinkClaims {
 public:
  // A link that a transfer uses.
  struct Claim {
    std::size_t resource;
    std::size_t part;  // Its place in Transfer::busy.
    double speed;      // Below 1 for a slow link, which the transfer then overloads by itself.
  };
  struct OfTeam {
    Footprint footprint;
    std::vector<Claim> claims;
  };
  struct OfPeer {
    Route route;
    std::vector<Claim> claims;
  };

  LinkClaims(const Matching& matching, const System& system);

  static std::size_t device(ClassIndex owner) { return std::size_t{2} * owner; }
  std::size_t remote_memory(ClassIndex owner) const { return device(first_in_pool_[owner]) + 1; }
  std::size_t resources() const { return device(classes_) + links_.size(); }

  // By the place in Matching::teams(), and in the class's Graph::peers.
  const OfTeam& of_team(std::size_t team) const { return teams_[team]; }
  const OfPeer& of_peer(ClassIndex owner, std::uint32_t peer) const { return peers_[owner][peer]; }

 private:
  std::size_t number_link(ClassIndex owner, std::size_t dimension, Rank link, bool is_incoming);
  OfTeam lay_out(const Matching& matching, const System& system, const Matching::Team& team);
  OfPeer lay_out(const Matching& matching, const System& system, Rank rank, Rank peer);

  ClassIndex classes_;
  // By class: the first class that shares its remote memory.
  std::vector<ClassIndex> first_in_pool_;
  std::map<std::tuple<ClassIndex, std::size_t, Rank, bool>, std::size_t> links_;
  std::vector<OfTeam> teams_;
  std::vector<std::vector<OfPeer>> peers_;
};

}  // namespace etforge
