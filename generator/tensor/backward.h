#pragma once

#include "etforge/generator/tensor/forward_graph.h"

namespace etforge::language {

struct Backward {
  Dataflow flow;  // The recording's, with the gradients.
  Steps steps;
  Steps deferred;  // The gradients of weights, if they were to be kept apart.
};

// Weights' gradients stay partial sums over their `summed_over`. Every other is complete, in the
// layout of its tensor.
Backward derive_backward(const ForwardGraph& forward_graph, bool defers_weights);

}  // namespace etforge::language
