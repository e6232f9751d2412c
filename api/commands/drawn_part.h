#pragma once

#include "etforge/analysis/drawing.h"
#include "etforge/api/session.h"

namespace etforge::api {

// What the commands that draw a graph have in common.

// The part of the rank's graph that is chosen. Throws Error if that is nothing.
Drawing drawing_of(const DrawnPart& drawn, const Graph& graph, Rank rank);
LayoutOptions layout_options(const DrawnPart& drawn, const Session& session);
// Says what was drawn, as the command's result.
void report_drawing(const Drawing& drawing, const std::string& output, Session& session);

}  // namespace etforge::api
