#pragma once

#include <vector>

#include "etforge/converter/recording.h"
#include "etforge/simulator_bridge/simulation.h"

namespace etforge {

// How well a converted graph reproduces its own recording.
struct Replay {
  struct Times {
    Nanoseconds measured = 0;
    Nanoseconds replayed = 0;  // 0 if the set does not run.

    double error() const {
      return measured > 0 && replayed > 0
                 ? static_cast<double>(replayed - measured) / static_cast<double>(measured)
                 : 0;
    }
  };

  std::vector<Times> ranks;  // As in the report.
  double idle_share = 0;  // Of the first rank's time, in which it neither computes nor moves data.
  Diagnostics warnings;
};

Replay replay_recording(TraceSet set, const ConversionReport& report, const Platform& platform,
                        const FoldOptions& folding);

}  // namespace etforge
