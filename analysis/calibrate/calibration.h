// A system fitted to a recorded run.
//
// Each fit parameter is set so that:
// - `device.efficiency.<class>`, `.narrow`: the nodes of that class take as long in all as they
//   did.
// - `network.<i>.bandwidth`: so do the transfers whose outermost dimension it is. Only its product
//   with `efficiency` can be seen, so that stays.
// - `device.launch_time`, `network.<i>.latency`: short and long nodes both come closest, by
//   Poisson's deviance. If no latency is low enough, `communication_launch_time` is lowered too.
// - `device.matmul_ramp`, `network.<i>.ramp`: the same, if there are five sizes or more and it
//   halves the deviance.
// - `device.efficiency.memory`: the products that memory binds take as long in all as they did.
//
// - A fit parameter is kept, and listed, unless a factor of two in it would change some node's time
//   by 5%, or for a speed by 25%. So is an efficiency that would have to be above 1. `units` and
//   `communication_share` are always kept, so shapes far from the recorded ones are less certain.
// - A collective's time is that of its last member to arrive. If ranks are missing, the shortest
//   call of each size stands for all.
// - Nodes that ran beside a transfer are left out, since the engine adds that slowdown itself. They
//   are used, and marked, only if the others hold less than a quarter of the time, or are much the
//   slower; the parameter may then be too low.
// - The host is not fitted, and keeps its stack's costs.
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
