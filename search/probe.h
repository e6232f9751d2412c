// Short runs of a workload, from which a search file works out its lower bounds.
#pragma once

#include <optional>
#include <string>

#include "etforge/driver/simulate.h"
#include "etforge/generator/values/value.h"
#include "etforge/input/input.h"

namespace etforge {

// Probes run on a system that is nowhere slower than the sweep's, and what the sweep's engine may
// time in another way counts as 0. So each cost that they report is a lower bound.
class Prober {
 public:
  Prober(std::string name, InputOptions options, const Platform& platform, EngineKind engine);

  // Returns what the workload gave to end_probe(), with the costs of each measured() in its place,
  // or else none. Any thread may call it. Throws the workload's Error.
  language::Value run(Settings settings) const;

 private:
  System at_its_best(System system) const;

  std::string name_;
  InputOptions options_;
  bool counts_compute_;
  bool counts_host_;
  bool counts_transfers_;
  std::optional<double> fabric_bandwidth_;  // Of an NPU.
};

}  // namespace etforge
