// Where two inputs differ. docs/comparing.md has the rules.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "etforge/analysis/compare/call_order.h"
#include "etforge/driver/simulate.h"
#include "etforge/input/input.h"

namespace etforge {

struct ComparisonOptions {
  std::optional<Rank> rank;                           // Only this one.
  std::array<std::optional<std::uint64_t>, 2> steps;  // For a side that does not record them.
  std::array<SimulationOptions, 2> simulations;       // For the builtin engine.
};

// A figure of both sides, for one rank and step.
struct Figure {
  enum class Unit : std::uint8_t { kFlops, kBytes, kCalls, kNanoseconds };

  std::string what;
  Unit unit = Unit::kFlops;
  std::array<std::optional<double>, 2> values;  // Empty where a side does not say.

  std::string text(std::size_t side) const;
  // Returns the change from A to B: infinite if only B is nonzero, and 0 if either is unknown.
  double change() const;
};

struct Difference {
  // A cause is a change to the job that explains the others.
  enum class Kind : std::uint8_t { kCause, kWork, kTraffic, kCalls, kTime };

  Kind kind = Kind::kCause;
  std::string what;
  std::string text;  // A sentence.
  std::vector<Rank> ranks;
  std::optional<NodeId> node;
};

// The largest relative difference among some figures.
struct Deviation {
  double size = 0;
  std::string what;

  bool exceeds(double tolerance) const;
  std::string text() const;  // "they differ by 3% in FLOPs"
};

struct Comparison {
  struct Side {
    std::string name;
    std::string system;  // Empty if it has no times.
    Settings parameters;
    Profile profile;
    std::optional<Nanoseconds> without_host;  // The step's time, if the host bounds a recorded run.
  };
  struct Transfers {
    TransferKind kind;
    Figure calls;
    Figure bytes;
  };

  Diagnostics findings;
  // The rest is there only if the findings have no error.
  std::array<Side, 2> sides;
  std::vector<Rank> ranks;  // The ranks that were compared.
  bool is_partial = false;  // Whether the means are of those only.
  std::vector<Figure> work;
  std::vector<Transfers> traffic;
  std::vector<Figure> time;
  std::vector<Difference> differences;  // Causes first.
  Deviation of_work_and_traffic;
  Deviation of_time;

  // One sentence. Deviations up to `tolerance` count as agreement.
  std::string verdict(double tolerance) const;
  Json to_json() const;
};

// Moves the trace sets out of `inputs`.
Comparison compare(std::array<Input, 2>& inputs, const std::array<std::string, 2>& names,
                   const ComparisonOptions& options);

// "+12%", "-0.3%", "+1,500%".
std::string format_change(double change);

}  // namespace etforge
