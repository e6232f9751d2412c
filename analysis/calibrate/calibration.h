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
    double nodes = 0;  // How many nodes of one rank the fit used.
    // Whether some overlapped other work. The engine then applies that slowdown a second time.
    bool was_crowded = false;
  };
  struct Undetermined {
    std::string key;
    std::string reason;
  };
  // The fit's error for one operator class or kind of transfer. Times are sums for one rank.
  struct Residual {
    std::string what;
    bool is_held_out = false;
    double nodes = 0;
    double measured = 0;
    double before = 0;
    double after = 0;
    double scatter = 0;  // The sum of the absolute errors, with nodes of one size averaged first.
  };

  Diagnostics findings;
  // The rest is there only if the findings have no error.
  System system;
  std::vector<Fitted> fitted;
  std::vector<Undetermined> undetermined;
  std::vector<Residual> residuals;
  std::vector<std::string> caveats;  // What the run has that no fit parameter can capture.

  Json to_json() const;
};

// Fits the platform's system to the set. The last `holdout` of each rank's nodes, a share from 0 to
// 1, is left out of the fit and only predicted.
Calibration calibrate(TraceSet set, const Platform& platform, double holdout,
                      const FoldOptions& folding);

}  // namespace etforge
