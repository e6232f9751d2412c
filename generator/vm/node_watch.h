#pragma once

#include <map>
#include <vector>

#include "etforge/generator/compile/program.h"
#include "etforge/generator/ranks/emitter.h"

namespace etforge::language {

// A function, and the call that it is in the middle of.
struct OpenCall {
  const Function* function;
  Span span;
};
using CallStack = std::vector<OpenCall>;  // Outermost first.

// Where an evaluation was when it made some of its nodes.
struct NodeWatch {
  struct Sighting {
    CallStack emitted;
    CallStack recorded;  // Of its operator, if a tape was replayed.
  };

  // The keys say which nodes to watch. The stacks of a node that is never made stay empty.
  std::map<NodeIndex, Sighting> nodes;
  NodeIndex seen = 0;                   // How many nodes the evaluation has made.
  std::vector<CallStack> sites = {{}};  // By SiteId.
};

}  // namespace etforge::language
