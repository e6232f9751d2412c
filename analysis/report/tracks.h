#pragma once

#include <string>
#include <vector>

#include "etforge/base/json.h"
#include "etforge/driver/simulate.h"

namespace etforge {

// One rank's timeline. A transfer is there only while its data moves; recorded delays and nodes
// that take no time are not there at all.
struct RankTracks {
  // One node, or neighbours merged into one.
  struct Slice {
    Nanoseconds start = 0;
    Nanoseconds end = 0;
    Nanoseconds busy = 0;  // How much of that its nodes cover.
    NodeIndex node = 0;    // The longest of them.
    std::uint32_t count = 1;
  };
  using Lane = std::vector<Slice>;  // In order of time, without overlap.
  // A stream. It has several lanes if its nodes overlap.
  struct Track {
    std::string name;
    bool computes = false;  // Whether most of its time is not transfer.
    std::vector<Lane> lanes;
  };

  std::vector<Track> tracks;  // The device's busiest first, and transfers last.
  Nanoseconds grain = 0;      // Neighbours that fit into this time are merged.

  std::uint64_t slices() const;
  std::uint64_t nodes() const;
};

// Merges until there are at most `max_slices`, or only one in each lane.
RankTracks tracks_of(const Simulation& simulation, Rank rank, std::uint64_t max_slices);

// In columns, as page/report/slices.js reads them.
Json tracks_json(const RankTracks& tracks, const Simulation& simulation, Rank rank);

}  // namespace etforge
