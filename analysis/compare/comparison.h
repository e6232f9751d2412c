// Where two inputs differ.
//
// - Figures are means for one rank and step, and changes are relative to A. If a side lacks ranks,
//   only those that both have count. A rank whose FLOPs differ by far more than the mean's is
//   named, and fails the tolerance.
// - Recordings count only matrix FLOPs, and other tools' traces name no classes. What a side does
//   not say is `?`, and the check takes the widest total that both have. If a side gives only
//   times, the time at work stands for FLOPs.
// - Bytes over groups of another size count as different. Calls among one rank are in the table,
//   but move nothing and are not aligned.
// - The verdict also names a difference in time of over 10%, or over `--time_tolerance`, even where
//   the work is equal.
// - Times come from the builtin engine, so a recording's are its replay. Step, compute, exposed and
//   idle time are those of the rank that ends last.
// - Each rank's calls are aligned as `diff` aligns lines, so a call is missing, extra, changed, in
//   another place, or with other ranks. Of more steps, the first are taken. The alignment is the
//   best possible up to at least 32 edits, and for small sets 2,048; beyond that it is made in
//   stretches.
//
// Where the traces give away a change to the job, that comes first. The causes and their signs:
// - The dtype: those of a tenth of the matrix FLOPs or more.
// - The hidden size; the tokens in a pass: the side, or the height, that most forward products
//   share.
// - The layers' widths: other forward products, for neither of those reasons.
// - How products are fused or split: other forward products with the same FLOPs.
// - The passes: only one side has backward products.
// - Layers, micro-batches or steps: the same forward products in another number.
// - The layout: other NPUs, or a kind of transfer or a size of group that carries 1% of one side's
//   bytes, and next to none of the other's. It hides the changes to tokens, widths and layers that
//   it brings.
// - Parameters: both sides are workloads, or were generated from one.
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
