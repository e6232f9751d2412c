// A rank's work as statements of the workload language, not yet folded into loops.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "etforge/analysis/lift/job_mesh.h"
#include "etforge/simulator/simulation.h"

namespace etforge::lift {

struct Statement {
  // These stand in `text` for the time, and around a size that may grow with the weights.
  static constexpr char kTime = '\1';
  static constexpr char kSizeStart = '\2';
  static constexpr char kSizeEnd = '\3';

  std::string text;
  double time = 0;
  // For telling what the layers hold.
  Flops matrix_flops = 0;
  double weights = 0;             // Of a forward product.
  Bytes gradients = 0;            // That it reduces over the replicas.
  Bytes gathered = 0;             // From the replicas.
  bool is_blocking_call = false;  // A collective that the program waits for at once.
  bool is_message = false;
  bool is_optimizer = false;
  bool is_shared_out = false;  // A reduce-scatter over the replicas, as with ZeRO.
};

// A kernel of the program's own line, and what comes between it and the next.
struct Step {
  Statement kernel;
  std::vector<Statement> after;
};

struct RankStatements {
  // `rank` is one of the class. Throws Error.
  RankStatements(const Simulation& run, ClassIndex rank_class, Rank rank, const JobMesh& mesh);

  std::vector<Step> steps;          // The first has no kernel.
  std::set<std::string> variables;  // Lists of handles, which the statements need.
};

}  // namespace etforge::lift
