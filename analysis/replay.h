#pragma once

#include <vector>

#include "etforge/converter/pytorch/recording.h"
#include "etforge/driver/simulate.h"

namespace etforge {

// How well a converted graph reproduces its own recording.
struct Replay {
  struct Times {
    Nanoseconds measured = 0;
    Nanoseconds replayed = 0;      // 0 if the set does not run.
    Nanoseconds in_transfers = 0;  // Summed over its transfers, in the replay.

    double error() const {
      return measured > 0 && replayed > 0
                 ? static_cast<double>(replayed - measured) / static_cast<double>(measured)
                 : 0;
    }
  };

  std::vector<Times> ranks;  // As in the report.
  double idle_share = 0;  // Of the first rank's time, in which it neither computes nor moves data.
  Diagnostics warnings;
  std::string note;
};

Replay replay_recording(TraceSet set, const ConversionReport& report, const Platform& platform,
                        const FoldOptions& folding);

// Replaces the replayed times by those that ASTRA-sim gives the lowered set, and says if those are
// far from the measured ones.
void replay_lowered(const TraceSet& lowered, const ConversionReport& report,
                    const Platform& platform, const FoldOptions& folding, Replay& replay);

}  // namespace etforge
