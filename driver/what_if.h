// Edits of durations, for questions such as "what if the host cost nothing?".
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "etforge/system/system.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

// A share is what is left of a time, so 0.5 halves it. The functions throw Error.
struct WhatIf {
  struct Scale {
    static Scale parse(const std::string& text);  // From "softmax*=50%".

    std::string pattern;  // For a node's name or class, with a shell's wildcards, in any case.
    double share = 1;
  };

  bool is_empty() const { return !host && scales.empty(); }
  std::string text() const;  // As flags.

  // Throws, with the nearest names, if a pattern matches no node of any of the sets.
  void check_patterns(std::span<const TraceSet* const> sets) const;
  // The set's modelled compute must have its durations.
  void apply(TraceSet& set) const;
  // For a set whose durations may be modelled again: the edited ones become given.
  void apply_for_good(TraceSet& set, const System& system) const;
  // Scales what the stack's host takes to launch a modelled kernel.
  void apply(System& system) const;

  std::optional<double> host;
  std::vector<Scale> scales;  // Where patterns overlap, the last counts.
  bool must_match = true;     // Whether a simulation calls check_patterns().
};

// Parses a share such as "50%". `flag` is for the message.
double parse_share(std::string_view flag, std::string_view text);

// Scales a node's duration. A modelled transfer has none yet, so its size is scaled.
void scale_node(const Graph& graph, Node& node, double share);

}  // namespace etforge
