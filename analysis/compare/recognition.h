// Reads a dense transformer's sizes and layout from the products and calls of a run.
#pragma once

#include <optional>

#include "etforge/base/settings.h"
#include "etforge/trace/trace_set.h"

namespace etforge {

// Returns settings of the workload `transformer`, or nothing if the first recorded rank does not
// hold a whole one. They are a guess until a comparison has checked them.
std::optional<Settings> recognise_transformer(const TraceSet& set);

}  // namespace etforge
