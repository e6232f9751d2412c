#pragma once

#include <array>

#include "etforge/system/system.h"
#include "etforge/trace/duration.h"

namespace etforge {

// Where a compute node's duration comes from. The first three are modelled.
enum class Basis : std::uint8_t { kMeasured, kInterpolated, kFormula, kGiven, kRecorded };
inline constexpr unsigned kBases = 5;
std::string_view name_of(Basis basis);

struct KernelTime {
  double time = 0;  // In nanoseconds, and not rounded.
  Basis basis = Basis::kFormula;
};

// Estimates the node's time on the system's device, from its measured kernels or else by the
// formula. Throws Error if the device has no peak for its dtype.
KernelTime kernel_time(const Graph& graph, const Node& node, const Annotations& notes,
                       const System& system);

inline Nanoseconds compute_time(const Graph& graph, const Node& node, const Annotations& notes,
                                const System& system) {
  return to_duration(kernel_time(graph, node, notes, system).time);
}

// Sets the duration of each modelled compute node to its compute_time().
void model_durations(TraceSet& set, const System& system);
void model_durations(Graph& graph, const System& system);

// The share of all devices' compute time that has each basis. All are 0 if there is no such time.
std::array<double, kBases> shares_by_basis(const TraceSet& set, const System& system);

}  // namespace etforge
