#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "etforge/input/input.h"

// An input's traces as they are, faults included. Everything here throws Error.
namespace etforge {

// The ranks that the input has a trace of, rising; with `wanted`, just that one.
std::vector<Rank> ranks_present(const TraceSet& set, std::optional<Rank> wanted = {});

// One rank's .et file.
std::string export_trace(const Input& input, Rank rank, Diagnostics& warnings);

// One JSON document with those ranks, and with the groups and the system, so that it is as good an
// input as its source.
std::string export_json(const Input& input, std::span<const Rank> ranks, const Limits& limits,
                        Diagnostics& warnings, const Progress& progress = {});

}  // namespace etforge
