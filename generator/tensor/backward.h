#pragma once

#include "etforge/generator/tensor/forward_graph.h"

namespace etforge::language {

struct Backward {
  Dataflow flow;  // The forward graph's dataflow, extended with the gradients.
  Steps steps;
  Steps deferred;  // The steps for weight gradients, if `defers_weights` is set.
};

// Derives the backward pass. A weight's gradient stays a partial sum over its `summed_over` axes.
// Every other gradient is fully reduced, in the layout of its tensor.
Backward derive_backward(const ForwardGraph& forward_graph, bool defers_weights);

}  // namespace etforge::language
