#pragma once

#include <memory>
#include <vector>

#include "etforge/generator/compile/program.h"
#include "etforge/generator/ranks/workload_options.h"
#include "etforge/trace/node_sources.h"

namespace etforge {

// Returns sources that evaluate one rank again, and watch for the nodes in question. `options` and
// `graphs` are those of the first evaluation, and `options` must refer to nothing short-lived.
std::shared_ptr<const NodeSources> workload_sources(
    std::shared_ptr<const language::Program> program, WorkloadOptions options,
    const std::vector<Graph>& graphs);

}  // namespace etforge
