// Many configurations of one input, ranked. docs/commands.md has the rules.
#pragma once

#include <string>
#include <vector>

#include "etforge/base/output/shards.h"
#include "etforge/search/trial.h"
#include "etforge/search/variation.h"

namespace etforge {

struct SweepOptions {
  InputOptions input;
  SimulationOptions simulation;
  std::vector<Variation> variations;  // `layout` may be among them.
  // Drop layouts that cannot be among the `best` fastest of their combination. 0 drops none.
  std::size_t best = 0;
  std::uint64_t limit = UINT64_MAX;  // The most trials in this run.
  Path journal;
  Shard shard;
  Progress progress;
};

enum class Ranking : std::uint8_t { kStepTime, kTimePerToken, kTimePerSample };

// The ranking does not depend on the threads, the shards or any interruptions.
struct SweepResult {
  struct Row {
    Settings settings;
    Trial trial;
    std::size_t combination = 0;  // Numbers the combination of settings other than the layout.
    Total least_memory = 0;       // Set for a layout that was dropped for its memory.
  };

  std::vector<Row> results;  // Best first, and those that fit before the others.
  std::vector<Row> rejected;
  EngineKind engine = EngineKind::kBuiltin;
  Ranking ranking = Ranking::kStepTime;
  std::size_t configurations = 0;
  std::size_t dropped_for_memory = 0;  // Among the rejected, without a trial.
  std::size_t dropped_as_slow = 0;
  std::vector<std::string> held_fixed;  // The parameters of the layout that were not varied.
  // These are about this run.
  bool is_interrupted = false;
  bool is_out_of_budget = false;
  std::size_t resumed = 0;
  std::size_t untried = 0;
  Nanoseconds least_untried_time = INT64_MAX;  // The lowest bound among those.
  std::vector<std::uint32_t> missing_shards;
  Diagnostics warnings;

  // Returns the time that `ranking` sorts by, in nanoseconds.
  double ranked_time(const Trial& trial) const;
  // The results that fit and need less memory than all quicker ones, quickest first.
  std::vector<Row> front() const;
  Json to_json() const;
  std::string to_csv() const;
};

// If it is cancelled, it returns what it has so far. Throws Error.
SweepResult sweep(const std::string& name, const SweepOptions& options);

}  // namespace etforge
