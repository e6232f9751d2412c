// A system fitted to a recorded run. docs/comparing.md has the method.
#pragma once

#include <string>
#include <vector>

#include "etforge/driver/simulate.h"

namespace etforge {

struct Calibration {
  struct Fitted {
    std::string key;
    std::string before;  // As in a system file.
    std::string after;
    double nodes = 0;  // That it rests on, for one rank.
    // Whether they shared the rank with other transfers, which the engine then charges again.
    bool was_crowded = false;
  };
  struct Undetermined {
    std::string key;
    std::string reason;
  };
  // Of one operator class or kind of transfer. Times are sums for one rank.
  struct Residual {
    std::string what;
    bool is_held_out = false;
    double nodes = 0;
    double measured = 0;
    double before = 0;
    double after = 0;
    double scatter = 0;  // The sum of the errors of nodes of one size, without their signs.
  };

  Diagnostics findings;
  // The rest is there only if the findings have no error.
  System system;
  std::vector<Fitted> fitted;
  std::vector<Undetermined> undetermined;
  std::vector<Residual> residuals;
  std::vector<std::string> caveats;  // What the run holds that no constant can.

  Json to_json() const;
};

// Starts from the platform's system. The last `holdout` of each rank's nodes, from 0 to 1, is only
// predicted.
Calibration calibrate(TraceSet set, const Platform& platform, double holdout,
                      const FoldOptions& folding);

}  // namespace etforge
