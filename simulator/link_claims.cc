#include "etforge/simulator/link_claims.h"

#include <set>
#include <utility>

namespace etforge {

LinkClaims::LinkClaims(const Matching& matching, const System& system)
    : classes_(matching.classes()), peers_(matching.classes()) {
  teams_.reserve(matching.teams().size());
  for (const Matching::Team& team : matching.teams())
    teams_.push_back(lay_out(matching, system, team));
  const Rank pool_size = system.remote_memory.pool_size(system.shape());
  for (ClassIndex owner = 0; owner < classes_; ++owner) {
    const Rank rank = matching.first_rank(owner);
    first_in_pool_.push_back(matching.folding().class_of[rank - rank % pool_size]);
    for (const Peer& peer : matching.graph(owner).peers)
      peers_[owner].push_back(lay_out(matching, system, rank, static_cast<Rank>(peer.of(rank))));
  }
}

std::size_t LinkClaims::number_link(ClassIndex owner, std::size_t dimension, Rank link,
                                    bool is_incoming) {
  return links_.try_emplace({owner, dimension, link, is_incoming}, resources()).first->second;
}

LinkClaims::OfTeam LinkClaims::lay_out(const Matching& matching, const System& system,
                                       const Matching::Team& team) {
  const Shape shape = system.shape();
  const std::vector<Rank> members =
      matching.catalogue()[team.ordinal].members(team.members[0].rank);
  OfTeam layout{Footprint::of(members, shape)};
  for (std::size_t i = 0; i < layout.footprint.levels.size(); ++i) {
    const std::size_t d = layout.footprint.levels[i].dimension;
    const Dimension& dimension = system.network[d];
    const Axis along = shape.axis(d);
    std::set<Rank> coordinates;
    const bool has_own_links = dimension.topology == Topology::kFullyConnected;
    for (std::size_t k = 0; has_own_links && k < members.size(); ++k)
      coordinates.insert(along.index_of(members[k]));
    for (const Matching::Team::Member& member : team.members) {
      const auto claim = [&](Rank outgoing, Rank incoming) {
        const double speed = system.imperfections.link_share(member.rank, d);
        layout.claims.push_back({number_link(member.owner, d, outgoing, false), i, speed});
        layout.claims.push_back({number_link(member.owner, d, incoming, true), i, speed});
      };
      for (Rank link = 0; !has_own_links && link < links_of(dimension); ++link) claim(link, link);
      for (const Rank other : coordinates) {
        const Rank ahead = (other + dimension.size - along.index_of(member.rank)) % dimension.size;
        if (ahead != 0) claim(ahead - 1, dimension.size - ahead - 1);
      }
    }
  }
  return layout;
}

LinkClaims::OfPeer LinkClaims::lay_out(const Matching& matching, const System& system, Rank rank,
                                       Rank peer) {
  OfPeer layout{Route::between(rank, peer, system.network)};
  for (std::size_t i = 0; i < layout.route.legs.size(); ++i) {
    const Route::Leg& leg = layout.route.legs[i];
    for (const auto& [end, is_incoming] : {std::pair(rank, false), {peer, true}}) {
      layout.claims.push_back(
          {number_link(matching.folding().class_of[end], leg.dimension, leg.link, is_incoming), i,
           system.imperfections.link_share(end, leg.dimension)});
    }
  }
  return layout;
}

}  // namespace etforge
