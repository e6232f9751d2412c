#pragma once

#include "etforge/analysis/drawing.h"
#include "etforge/cli/command.h"

// What the commands that draw a graph have in common.
namespace etforge::cli {

// `own`, and then the flags that choose a part and bound its layout.
Flags with_drawing_flags(Flags own);

bool selects_part(const Arguments& arguments);
// The part of the rank's graph that the flags choose. Throws Error if they choose nothing.
Drawing drawing_of(const Arguments& arguments, const Graph& graph, Rank rank);
LayoutOptions layout_options(const Arguments& arguments, Console& console);
// Says what was drawn, as the command's result.
void report_drawing(const Drawing& drawing, const std::string& output, Console& console);

}  // namespace etforge::cli
