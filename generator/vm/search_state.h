// What the built-in functions of a layout search exchange with it. docs/language.md has their
// rules.
//
// A probe's report is what rank 0 gives to `end_probe`, or `none` if it never calls that, or the
// message of its error.
// Its times are lower bounds. Probes have no slow parts, and take a fabric as one switch. Transfers
// take no time if the sweep uses ASTRA-sim's engines, expands collectives, or has a torus, a
// topology file or a listed placement. With ASTRA-sim's roofline, compute takes none either.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "etforge/base/settings.h"
#include "etforge/generator/values/value.h"

namespace etforge::language {

// What measured() returns: the nodes that its body emitted.
struct Section {
  NodeIndex first = 0;
  NodeIndex end = 0;
};

// What a probe's rank 0 gave to end_probe().
struct ProbeReport {
  std::string purpose;          // The value of `probe_for`.
  Value value = Value::none();  // It shares no object with an evaluation.
  // Each section, with the record in `value` that is to take its costs.
  std::vector<std::pair<Section, Record*>> sections;
};

// Ends a probe's evaluation early.
struct ProbeEnded : std::exception {};

// One layout, or a branch that stands for all those that its body will offer.
struct Offer {
  Settings settings;
  Nanoseconds least_time = 0;  // Of one step.
  Total least_memory = 0;
  std::string refusal;           // Why it is invalid, if it is.
  Value body;                    // Set for a branch.
  std::vector<Settings> probes;  // Their reports are the body's arguments.
};

struct SearchState {
  Value parameters;
  std::function<Total(Total tensors, Total activations, std::uint64_t communicators)> reserved;
  Total capacity = 0;
  std::vector<Offer> offers;
  std::vector<std::string> held_fixed;
};

}  // namespace etforge::language
