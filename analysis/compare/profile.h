// One side of a comparison: what its ranks do in a step, on average.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>

#include "etforge/analysis/transfer_kind.h"
#include "etforge/driver/simulate.h"
#include "etforge/trace/annotations.h"

namespace etforge {

struct Profile {
  struct Traffic {
    double count = 0;
    double bytes = 0;
    bool has_unknown_size = false;  // Then `bytes` is only a part.
  };
  // {batch, m, n, k}
  using ProductShape = std::array<std::uint64_t, 4>;
  struct Products {
    double count = 0;
    double flops = 0;
  };
  // In nanoseconds. The first three are those of the rank that ends last.
  struct Times {
    double step = 0;
    double compute = 0;
    double exposed = 0;
    double transfer = 0;  // Covered by compute or not.
    std::array<double, kOperatorClasses> by_class{};
  };

  Rank num_npus = 0;
  std::uint64_t steps = 1;
  std::array<double, kOperatorClasses> flops{};
  std::array<double, kDataTypes> matrix_flops_by_dtype{};
  std::map<ProductShape, Products> forward_products;
  std::map<TransferKind, Traffic> traffic;
  double given_time = 0;  // Of the device's compute nodes that have a time of their own.
  std::vector<double> flops_by_graph;  // Of matrix operators, or of all if it names no classes.
  std::optional<Times> times;

  double all_flops() const;
  double matrix_flops() const;
};

// Averages over `ranks`. `simulation` must be null, or a run of `set`.
Profile profile_of(const TraceSet& set, const Simulation* simulation, std::span<const Rank> ranks,
                   std::uint64_t steps);

}  // namespace etforge
